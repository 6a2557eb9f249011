//! A provider's schemas, still encoded, behind an index. The same form serves in memory and on disk.
//!
//! A file is the index's length and CRC-32 (four bytes each, big-endian), the index as protobuf, and then each
//! schema as the provider sent it. Any change to this, or a new section, needs a new folder name in `cache`.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;

use super::messages::{Named, ProviderSchemaResponse, ServerCapabilities};
use crate::protocol::Protocol;
use crate::protocol::messages::messages;

const HEADER_BYTES: u64 = 8;

/// What an entry describes. The numbers are part of the file's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Provider = 1,
    ProviderMeta = 2,
    Resource = 3,
    DataSource = 4,
    Ephemeral = 5,
    Action = 6,
    Identity = 7,
    Function = 8,
    List = 9,
}

impl Section {
    pub const ALL: [Section; 9] = [
        Section::Provider,
        Section::ProviderMeta,
        Section::Resource,
        Section::DataSource,
        Section::Ephemeral,
        Section::Action,
        Section::Identity,
        Section::Function,
        Section::List,
    ];
}

messages! {
    Index {
        protocol: u32 = (uint32, tag = 1),
        capabilities: ServerCapabilities = (message, required, tag = 2),
        entries: Vec<IndexEntry> = (message, repeated, tag = 3),
    }
    /// Entries are sorted by section and name.
    IndexEntry {
        section: u32 = (uint32, tag = 1),
        name: String = (string, tag = 2),
        offset: u32 = (uint32, tag = 3),
        length: u32 = (uint32, tag = 4),
        checksum: u32 = (fixed32, tag = 5),
    }
}

pub struct EncodedSchemas {
    pub protocol: Protocol,
    index: Index,
    content: Backing,
}

enum Backing {
    Memory(Bytes),
    Disk { file: Mutex<File>, start: u64 },
}

impl EncodedSchemas {
    pub fn new(protocol: Protocol, schemas: ProviderSchemaResponse, identities: Vec<Named>) -> EncodedSchemas {
        let unnamed = |encoded| vec![Named { name: String::new(), encoded }];
        let meta = if schemas.provider_meta.is_empty() { Vec::new() } else { unnamed(schemas.provider_meta) };
        let mut entries = Vec::new();
        let mut content = Vec::new();
        for (section, mut group) in [
            (Section::Provider, unnamed(schemas.provider)),
            (Section::ProviderMeta, meta),
            (Section::Resource, schemas.resources),
            (Section::DataSource, schemas.data_sources),
            (Section::Ephemeral, schemas.ephemeral_resources),
            (Section::Action, schemas.actions),
            (Section::Identity, identities),
            (Section::Function, schemas.functions),
            (Section::List, schemas.list_resources),
        ] {
            group.sort_by(|a, b| a.name.cmp(&b.name));
            for Named { name, encoded } in group {
                entries.push(IndexEntry {
                    section: section as u32,
                    name,
                    offset: content.len() as u32,
                    length: encoded.len() as u32,
                    checksum: crc32fast::hash(&encoded),
                });
                content.extend_from_slice(&encoded);
            }
        }
        let index =
            Index { protocol: protocol as u32, capabilities: schemas.capabilities.unwrap_or_default(), entries };
        EncodedSchemas { protocol, index, content: Backing::Memory(content.into()) }
    }

    /// Reads only the index. Gives `None` if that is damaged.
    pub fn open(mut file: File) -> Option<EncodedSchemas> {
        let mut header = [[0; 4]; 2];
        file.read_exact(header.as_flattened_mut()).ok()?;
        let [length, checksum] = header.map(u32::from_be_bytes);
        let index = Index::decode(read_checked(&mut file, length, checksum)?).ok()?;
        let content = Backing::Disk { file: Mutex::new(file), start: HEADER_BYTES + u64::from(length) };
        let protocol = Protocol::numbered(index.protocol.try_into().ok()?)?;
        Some(EncodedSchemas { protocol, index, content })
    }

    pub fn write(&self, mut to: impl Write) -> io::Result<()> {
        let index = self.index.encode_to_vec();
        to.write_all(&(index.len() as u32).to_be_bytes())?;
        to.write_all(&crc32fast::hash(&index).to_be_bytes())?;
        to.write_all(&index)?;
        for position in 0..self.len() {
            to.write_all(&self.read(position).ok_or(io::ErrorKind::InvalidData)?)?;
        }
        to.flush()
    }

    pub fn capabilities(&self) -> &ServerCapabilities {
        &self.index.capabilities
    }

    pub fn len(&self) -> usize {
        self.index.entries.len()
    }

    /// In bytes, without the index.
    pub fn size(&self) -> usize {
        self.index.entries.iter().map(|entry| entry.length as usize).sum()
    }

    pub fn position(&self, section: Section, name: &str) -> Option<usize> {
        self.index.entries.binary_search_by(|entry| (entry.section, &*entry.name).cmp(&(section as u32, name))).ok()
    }

    pub fn names(&self, section: Section) -> impl Iterator<Item = &str> {
        self.index.entries.iter().filter(move |entry| entry.section == section as u32).map(|entry| &*entry.name)
    }

    /// Gives `None` if there is no such entry, or it is damaged.
    pub fn read_named(&self, section: Section, name: &str) -> Option<Bytes> {
        self.read(self.position(section, name)?)
    }

    /// Gives `None` if the entry is damaged.
    pub fn read(&self, position: usize) -> Option<Bytes> {
        let entry = &self.index.entries[position];
        match &self.content {
            Backing::Memory(content) => Some(content.slice(entry.offset as usize..).slice(..entry.length as usize)),
            Backing::Disk { file, start } => {
                let mut file = file.lock();
                file.seek(SeekFrom::Start(start + u64::from(entry.offset))).ok()?;
                read_checked(&mut file, entry.length, entry.checksum)
            }
        }
    }
}

fn read_checked(file: &mut File, length: u32, checksum: u32) -> Option<Bytes> {
    let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
    file.take(length.into()).read_to_end(&mut bytes).ok()?;
    let is_whole = bytes.len() == length as usize && crc32fast::hash(&bytes) == checksum;
    if is_whole { Some(bytes.into()) } else { None }
}
