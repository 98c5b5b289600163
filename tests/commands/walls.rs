//! What a command can reach.

use std::net::TcpListener;

use crate::*;

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_finds_its_own_loopback_by_name() {
    let host = Host::with(&[]);
    assert_eq!(run(&sandbox(&host, ""), "getent hosts localhost", &[ReadInCwd]).exit_code, Some(0));
}

#[test]
#[ignore = "needs bubblewrap"]
fn confinement_a_command_has_no_host_files_environment_or_powers() {
    let host = Host::with(&["box/a", "beside"]);
    let fs = sandbox(&host, "box");
    host.link("box/out", host.at("beside"));
    for command in [
        "cat out",
        "cat ../beside",
        "cat /etc/shadow",
        "touch /usr/x",
        "touch /x",
        "grep -qa CARGO /proc/*/environ && exit 0; exit 1",
        "grep 'CapEff:.*[1-9a-f]' /proc/self/status",
    ] {
        assert_fails(&fs, command, &[WriteInCwd, WriteOutCwd]);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn confinement_a_command_inherits_no_descriptor() {
    let host = Host::with(&["box/a", "beside"]);
    let folder = fs::File::open(host.at("")).unwrap();
    // Past 9, which is as far as some shells count.
    let inherited = rustix::io::fcntl_dupfd_cloexec(&folder, 100).unwrap();
    rustix::io::fcntl_setfd(&inherited, rustix::io::FdFlags::empty()).unwrap();
    assert_fails(&sandbox(&host, "box"), "cat /proc/*/fd/*/beside", &[ReadInCwd]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_folder_is_read_only_unless_a_change_is_declared() {
    let host = Host::with(&["a"]);
    let fs = guard(sandbox(&host, ""), []);
    for effects in [&[ReadInCwd][..], &[], &[WriteInTmp, MutateGitLog]] {
        assert_fails(&fs, "touch b || rm a", effects);
    }
    run(&fs, "touch b", &[WriteInCwd]);
    run(&fs, "rm a", &[DeleteInCwd]);
    assert_eq!(host.names(""), ["b"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn there_is_a_network_only_once_it_is_declared_and_granted() {
    let (host, listener) = (Host::with(&[]), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let connect = format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    let fs = guard(sandbox(&host, ""), []);
    assert_fails(&fs, &connect, &[ReadInCwd, Unknown]);
    assert_fails(&sandbox(&host, ""), &connect, &[Network]);
    Execute::new(&connect, [Network]).run(&fs, &Call::new()).fails(ApprovalRequired);
    assert!(listener.accept().is_err());
    assert_eq!(run(&fs, &connect, &[Network]).exit_code, Some(0));
    listener.accept().unwrap();
}
