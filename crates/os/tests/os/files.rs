use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use terrane_os::file_lock::{is_at, is_locked, try_lock, unlock};
use terrane_os::fs::{
    change_stamp, create_new_private, create_private, identity, other_spelling, private_scratch_file, reserve,
    write_all_at,
};

fn open(path: &Path) -> File {
    File::options().read(true).write(true).create(true).truncate(false).open(path).unwrap()
}

#[test]
fn a_lock_keeps_out_other_locks_but_no_reader() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    fs::write(&path, "text").unwrap();
    let (holder, rival) = (open(&path), open(&path));
    assert!(!is_locked(&rival) && try_lock(&holder).unwrap());
    // This closes another descriptor of the file, which would end a lock that belonged to the process.
    assert_eq!(fs::read_to_string(&path).unwrap(), "text");
    assert!(is_locked(&File::open(&path).unwrap()) && !try_lock(&rival).unwrap());
    unlock(&holder).unwrap();
    assert!(try_lock(&rival).unwrap() && !try_lock(&holder).unwrap());
}

/// Terraform's covers the first 2^64 - 2^32 bytes, and the standard library's a few more.
#[cfg(windows)]
#[test]
fn a_lock_on_the_whole_file_and_ours_exclude_each_other() {
    let folder = tempfile::tempdir().unwrap();
    let (ours, theirs) = (open(&folder.path().join("state")), open(&folder.path().join("state")));
    assert!(try_lock(&ours).unwrap() && theirs.try_lock().is_err());
    unlock(&ours).unwrap();
    theirs.try_lock().unwrap();
    assert!(is_locked(&ours) && !try_lock(&ours).unwrap());
}

#[test]
fn an_open_file_is_known_under_any_name_and_told_from_its_successor() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["first", "second"].map(|name| folder.path().join(name));
    let file = open(&first);
    let stamp = change_stamp(&file).unwrap();
    fs::rename(&first, &second).unwrap();
    assert!(is_at(&file, &second) && !is_at(&file, &first));
    assert_ne!(identity(&open(&first)).unwrap(), identity(&file).unwrap());
    write_all_at(&file, b"more", 0).unwrap();
    assert_ne!(change_stamp(&file).unwrap(), stamp);
}

#[test]
fn a_write_lands_at_its_offset_and_reserving_room_changes_no_byte() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    let file = open(&path);
    write_all_at(&file, b"abcdef", 0).unwrap();
    write_all_at(&file, b"X", 2).unwrap();
    for length in [3, 100_000] {
        reserve(&file, length).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "abXdef");
    }
}

#[test]
fn a_private_file_is_so_whether_it_is_new_or_was_there_and_at_any_depth() {
    let top = tempfile::tempdir().unwrap();
    let folder = top.path().join("a".repeat(150)).join("b".repeat(150));
    fs::create_dir_all(&folder).unwrap();
    let [new, old] = ["new", "old"].map(|name| folder.join(name));
    let _new = create_new_private(&new).unwrap();
    assert_private(&new);
    assert_eq!(create_new_private(&new).unwrap_err().kind(), ErrorKind::AlreadyExists);

    fs::write(&old, "for all to see").unwrap();
    let mut file = create_private(&old).unwrap();
    file.write_all(b"secret").unwrap();
    assert_private(&old);
    assert_eq!(fs::read_to_string(&old).unwrap(), "secret");
    assert_private(private_scratch_file(&folder).unwrap().path());
}

#[cfg(unix)]
fn assert_private(path: &Path) {
    assert!(!terrane_os::fs::is_open_to_others(&path.metadata().unwrap()));
}

/// Its access list has just our three entries, none of which is inherited or for everyone.
#[cfg(windows)]
fn assert_private(path: &Path) {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Security::Authorization::ConvertSecurityDescriptorToStringSecurityDescriptorW as describe;
    use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION as LIST, GetKernelObjectSecurity as get};

    let file = File::open(path).unwrap();
    let (mut descriptor, mut text, mut length) = ([0u64; 512], std::ptr::null_mut(), 0);
    // SAFETY: the buffer has the size that is given, and the text has the length that comes back.
    let list = unsafe {
        assert_ne!(get(file.as_raw_handle(), LIST, descriptor.as_mut_ptr().cast(), 4096, &mut length), 0);
        assert_ne!(describe(descriptor.as_mut_ptr().cast(), 1, LIST, &mut text, &mut length), 0);
        String::from_utf16_lossy(std::slice::from_raw_parts(text, length as usize))
    };
    assert!(list.matches("(A;;FA;;;").count() == 3 && list.matches('(').count() == 3, "{list}");
    assert!(!list.contains(";WD)"), "{list}");
}

#[test]
fn another_spelling_is_found_only_where_the_file_system_ignores_case() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("Prod")).unwrap();
    let ignores_case = folder.path().join("prod").exists();
    assert_eq!(other_spelling(folder.path(), "prod").as_deref(), ignores_case.then_some("Prod"));
    assert_eq!([other_spelling(folder.path(), "Prod"), other_spelling(folder.path(), "dev")], [None, None]);
}
