//! Private files on Windows. Their access list names the user, the system and the administrators, as OpenSSH asks of a
//! key, and takes nothing from their folder.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, HandleOrInvalid, OwnedHandle};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use terrane_environment::Environment;
use windows_sys::Win32::Foundation::{GENERIC_WRITE, HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetTokenInformation, PSECURITY_DESCRIPTOR, SECURITY_ATTRIBUTES, SetKernelObjectSecurity,
    TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_READ_ATTRIBUTES, FILE_SHARE_DELETE, FILE_SHARE_READ,
    FILE_SHARE_WRITE, ReOpenFile, WRITE_DAC,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use crate::check;

const SHARE_ALL: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Creates a file for its owner alone, and fails if there is one already.
pub fn create_new_private(path: &Path) -> io::Result<File> {
    let descriptor = Descriptor::private()?;
    let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
    let security = SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: descriptor.0, bInheritHandle: 0 };
    let name = terminated(long_form(path)?.as_os_str());
    let access = GENERIC_WRITE | FILE_READ_ATTRIBUTES;
    // SAFETY: the name ends in a zero, and it and the descriptor outlive the call.
    let handle = unsafe {
        CreateFileW(name.as_ptr(), access, SHARE_ALL, &security, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, null_mut())
    };
    // SAFETY: the call has just given us this handle.
    Ok(unsafe { own(handle) }?.into())
}

/// Opens a file for its owner alone, and empties it. It follows links, and leaves a device or a pipe as it is.
pub fn create_private(path: &Path) -> io::Result<File> {
    match create_new_private(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        created => return created,
    }
    let file = File::options().write(true).open(path)?;
    if file.metadata()?.is_file() {
        make_private(&file)?;
        file.set_len(0)?;
    }
    Ok(file)
}

fn make_private(file: &File) -> io::Result<()> {
    let descriptor = Descriptor::private()?;
    // SAFETY: the file's handle is open, and the call gives us a new one.
    let handle = unsafe { own(ReOpenFile(file.as_raw_handle(), WRITE_DAC, SHARE_ALL, 0)) }?;
    // SAFETY: the handle is open, and the descriptor is valid.
    check(unsafe { SetKernelObjectSecurity(handle.as_raw_handle(), DACL_SECURITY_INFORMATION, descriptor.0) })
}

/// The form in which a path may pass 260 characters, which the standard library uses for its own calls.
fn long_form(path: &Path) -> io::Result<PathBuf> {
    let absolute = Environment::absolute(path)?;
    match (absolute.parent(), absolute.file_name()) {
        (Some(folder), Some(name)) if folder.is_dir() =>
        {
            #[expect(clippy::disallowed_methods, reason = "the long form is what is wanted")]
            Ok(folder.canonicalize().unwrap_or_else(|_| folder.to_owned()).join(name))
        }
        _ => Ok(absolute),
    }
}

/// # Safety
///
/// `handle` is the result of the last call to Windows, and nothing else will close it.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    // SAFETY: the caller promises that.
    let handle = unsafe { HandleOrInvalid::from_raw_handle(handle) };
    handle.try_into().map_err(|_| io::Error::last_os_error())
}

fn terminated(text: &OsStr) -> Vec<u16> {
    text.encode_wide().chain([0]).collect()
}

struct Descriptor(PSECURITY_DESCRIPTOR);

impl Descriptor {
    fn private() -> io::Result<Descriptor> {
        let text = terminated(format!("D:P(A;;FA;;;{})(A;;FA;;;SY)(A;;FA;;;BA)", user_identifier()?).as_ref());
        let mut made = null_mut();
        // SAFETY: the text ends in a zero, and the call writes one pointer.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(text.as_ptr(), SDDL_REVISION_1, &mut made, null_mut())
        })?;
        Ok(Descriptor(made))
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: Windows allocated it for us to free this way.
        unsafe { LocalFree(self.0) };
    }
}

/// The account of this process, as in `S-1-5-21-…`.
fn user_identifier() -> io::Result<String> {
    let mut token = null_mut();
    // SAFETY: the call writes one handle, which is then ours.
    let token = unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        OwnedHandle::from_raw_handle(token)
    };
    // The identifier, of at most 68 bytes, follows the structure that points to it.
    let mut buffer = [TOKEN_USER::default(); 8];
    let (size, mut used, mut text) = (size_of_val(&buffer) as u32, 0, null_mut());
    // SAFETY: the buffer has that size. The text ends in a zero, and is read before it is freed.
    unsafe {
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, buffer.as_mut_ptr().cast(), size, &mut used))?;
        check(ConvertSidToStringSidW(buffer[0].User.Sid, &mut text))?;
        let length = (0..).take_while(|&at| *text.add(at) != 0).count();
        let identifier = String::from_utf16_lossy(std::slice::from_raw_parts(text, length));
        LocalFree(text.cast());
        Ok(identifier)
    }
}
