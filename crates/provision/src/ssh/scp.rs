//! Uploads, by the sending side of the old scp protocol. As with Terraform, the other machine needs `scp`, not SFTP.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use russh::client::Msg;
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf};
use walkdir::WalkDir;

use super::SshSession;
use super::content::{UploadContent, unreadable};
use crate::connection::TargetPlatform;
use crate::failure::ProvisionFailure;

const CHUNK_BYTES: u64 = 256 << 10;
const LONGEST_COMPLAINT: usize = 4 << 10;

#[derive(PartialEq, Eq)]
pub enum Landed {
    AtItsDestination,
    /// What scp does, under Terraform too, when only the last folder of the path is missing.
    InPlaceOfItsFolder,
}

impl SshSession {
    pub async fn upload(&self, content: UploadContent, destination: &str) -> Result<Landed, ProvisionFailure> {
        let path = if self.platform == TargetPlatform::Windows { &destination.replace('\\', "/") } else { destination };
        let (folder, name) = split(path);
        self.transfer(destination, async {
            let (mut scp, landed) = match self.start_scp("-dt", folder).await {
                Ok(scp) => (scp, Landed::AtItsDestination),
                Err(_) => (self.start_scp("-t", folder).await?, Landed::InPlaceOfItsFolder),
            };
            scp.file(name.as_bytes(), content).await?;
            scp.finish().await?;
            Ok(landed)
        })
        .await
    }

    /// Copies the folder itself, or only what is in it if its path ends in a slash or a dot. Links are followed.
    pub async fn upload_folder(&self, folder: &Path, destination: &str) -> Result<(), ProvisionFailure> {
        let contents_only = matches!(terrane_os::paths::portable(folder).rsplit('/').next(), Some("" | "." | ".."));
        let top = if contents_only { 1 } else { 0 };
        self.transfer(destination, async {
            let mut scp = self.start_scp("-rt", destination).await?;
            let mut depth = top;
            for entry in WalkDir::new(folder).follow_links(true).min_depth(top).sort_by_file_name() {
                let entry = entry.map_err(|error| {
                    ProvisionFailure::new("A local folder cannot be read.").quoting("Cause", error.to_string())
                })?;
                scp.leave(depth - entry.depth()).await?;
                depth = entry.depth();
                let name = entry.file_name().as_encoded_bytes();
                if entry.file_type().is_dir() {
                    scp.announce("D0755 0", name).await?;
                    depth += 1;
                } else {
                    scp.file(name, UploadContent::open(entry.path())?).await?;
                }
            }
            scp.leave(depth - top).await?;
            scp.finish().await
        })
        .await
    }

    async fn transfer<T>(
        &self,
        destination: &str,
        work: impl Future<Output = Result<T, ProvisionFailure>>,
    ) -> Result<T, ProvisionFailure> {
        self.cancelled
            .clone()
            .limit(Duration::ZERO, work)
            .await
            .map_err(|failure| failure.quoting("Destination", destination))
    }

    /// Starts `scp` on the other machine, and waits until it is ready.
    async fn start_scp(&self, flags: &str, target: &str) -> Result<RemoteScp, ProvisionFailure> {
        let command = format!("scp {flags} {}", self.platform.quote(target)?);
        let (reader, writer) = self.logins.target.channel_open_session().await?.split();
        writer.exec(true, command).await?;
        let mut scp = RemoteScp {
            writer,
            replies: Replies { reader, unread: Vec::new(), errors: Vec::new(), exit_status: None },
        };
        scp.replies.approval().await?;
        Ok(scp)
    }
}

/// A path's folder and last name. For `d/` both are `d`, as in Terraform.
fn split(path: &str) -> (&str, &str) {
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    match path.rsplit_once('/') {
        None => (".", name),
        Some((folder, _)) if folder.is_empty() || folder.ends_with(':') => (&path[..=folder.len()], name),
        Some((folder, _)) => (folder, name),
    }
}

/// The `scp` that receives.
struct RemoteScp {
    writer: ChannelWriteHalf<Msg>,
    replies: Replies,
}

impl RemoteScp {
    async fn announce(&mut self, header: &str, name: &[u8]) -> Result<(), ProvisionFailure> {
        if name.contains(&b'\n') {
            let name = format!("{:?}", String::from_utf8_lossy(name));
            return Err(ProvisionFailure::new("scp cannot carry a name with a line break in it.").quoting("Name", name));
        }
        self.tell([header.as_bytes(), b" ", name, b"\n"].concat()).await
    }

    async fn file(&mut self, name: &[u8], mut content: UploadContent) -> Result<(), ProvisionFailure> {
        self.announce(&format!("C0644 {}", content.size), name).await?;
        let mut left = content.size;
        while left > 0 {
            let mut chunk = vec![0; left.min(CHUNK_BYTES) as usize];
            content.reader.read_exact(&mut chunk).map_err(|error| unreadable(&error))?;
            left -= chunk.len() as u64;
            self.send(chunk).await?;
        }
        self.tell(vec![0]).await
    }

    async fn leave(&mut self, folders: usize) -> Result<(), ProvisionFailure> {
        for _ in 0..folders {
            self.tell(b"E\n".into()).await?;
        }
        Ok(())
    }

    async fn tell(&mut self, bytes: Vec<u8>) -> Result<(), ProvisionFailure> {
        self.send(bytes).await?;
        self.replies.approval().await
    }

    /// Listens while it sends: unread messages would stall the connection, and a closed channel never takes more.
    async fn send(&mut self, bytes: Vec<u8>) -> Result<(), ProvisionFailure> {
        tokio::select! {
            sent = self.writer.data_bytes(bytes) => Ok(sent?),
            () = self.replies.until_closed() => Err(self.replies.failure()),
        }
    }

    async fn finish(mut self) -> Result<(), ProvisionFailure> {
        self.writer.eof().await?;
        self.replies.until_closed().await;
        if self.replies.exit_status == Some(0) { Ok(()) } else { Err(self.replies.failure()) }
    }
}

/// What the receiving `scp` has said so far.
struct Replies {
    reader: ChannelReadHalf,
    unread: Vec<u8>,
    errors: Vec<u8>,
    exit_status: Option<u32>,
}

impl Replies {
    /// Takes in one message. Gives false once there will be no more.
    async fn listen(&mut self) -> bool {
        let keep = |kept: &mut Vec<u8>, data: &[u8]| kept.extend(data.iter().take(LONGEST_COMPLAINT - kept.len()));
        match self.reader.wait().await {
            None | Some(ChannelMsg::Close | ChannelMsg::Failure) => return false,
            Some(ChannelMsg::Data { data }) => keep(&mut self.unread, &data),
            Some(ChannelMsg::ExtendedData { data, .. }) => keep(&mut self.errors, &data),
            Some(ChannelMsg::ExitStatus { exit_status }) => self.exit_status = Some(exit_status),
            Some(_) => {}
        }
        true
    }

    async fn until_closed(&mut self) {
        while self.listen().await {}
    }

    /// A zero byte approves. Anything else begins a line of complaint.
    async fn approval(&mut self) -> Result<(), ProvisionFailure> {
        while !self.has_whole_reply() {
            if !self.listen().await {
                break;
            }
        }
        if self.unread.first() != Some(&0) {
            return Err(self.failure());
        }
        self.unread.remove(0);
        Ok(())
    }

    fn has_whole_reply(&self) -> bool {
        self.unread.contains(&0) || self.unread.contains(&b'\n') || self.unread.len() >= LONGEST_COMPLAINT
    }

    fn failure(&self) -> ProvisionFailure {
        let hint = match (self.unread.first(), self.exit_status) {
            (_, Some(127)) => "Install scp on the other machine. It usually comes with the OpenSSH client.",
            // A reply of scp's own begins with 0, 1 or 2.
            (Some(3..), _) => "The user's shell prints something when it starts, which scp cannot bear.",
            _ => "The destination's folder must exist and be writable, and a file cannot replace a folder.",
        };
        let said =
            String::from_utf8_lossy(&[&*self.unread, &self.errors].concat()).replace(['\0', '\u{1}', '\u{2}'], "");
        ProvisionFailure::new("The upload failed.").hint(hint).quoting("The other machine said", said)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_destination_is_a_folder_and_a_name() {
        for (path, expected) in [
            ("/a/b c", ("/a", "b c")),
            ("b", (".", "b")),
            ("/b", ("/", "b")),
            ("a/d/", ("a/d", "d")),
            ("C:/b", ("C:/", "b")),
        ] {
            assert_eq!(super::split(path), expected, "{path}");
        }
    }
}
