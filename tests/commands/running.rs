//! A command's output, and its end.

use crate::*;

/// Whether a process on the host has `word` among its arguments.
fn is_running(word: &str) -> bool {
    let lines = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|it| fs::read(it.ok()?.path().join("cmdline")).ok());
    lines.into_iter().any(|line| line.split(|&byte| byte == 0).any(|it| it == word.as_bytes()))
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_sees_its_folder_and_gives_its_output_in_order() {
    let host = Host::with(&["a"]);
    let ended = run(
        &sandbox(&host, ""),
        "cat a; echo ' é' >&2; pwd; echo x > /tmp/x; cat /tmp/x -; exit 7",
        &[ReadInCwd],
    );
    assert_eq!((&*ended.output, ended.exit_code), ("hit é\n/workspace\nx\n", Some(7)));
    assert_fails(&sandbox(&host, ""), "cat /tmp/x", &[ReadInCwd]);
    assert_says(
        run(&sandbox(&host, ""), "echo $#\nmissing", &[ReadInCwd]).output,
        "0\n/bin/bash: line 2:",
    );
    assert_eq!(run(&sandbox(&host, ""), "if (", &[ReadInCwd]).exit_code, Some(2));
    assert_eq!(run(&sandbox(&host, ""), "-x", &[ReadInCwd]).exit_code, Some(127));
    assert_eq!(run(&sandbox(&host, ""), "kill -9 $$", &[ReadInCwd]).exit_code, Some(137));
}

#[test]
#[ignore = "needs bubblewrap"]
fn output_keeps_its_start_and_its_end() {
    let host = Host::with(&[]);
    let tools = Toolbox::new(sandbox(&host, ""));
    let reply = tools.call("execute", &json!({"command": "seq 1000000"})).done().to_string();
    assert!(
        reply.starts_with("1\n2\n")
            && reply.ends_with("\n1000000\n[Exit status 0.]")
            && reply.len() < Toolbox::DEFAULT_BUDGET
    );
    assert_says(reply, "bytes are left out here");
}

#[test]
#[ignore = "needs bubblewrap"]
fn every_process_ends_with_the_command_its_time_or_its_call() {
    let host = Host::with(&[]);
    let (fs, word) = (sandbox(&host, ""), format!("1000.{}", std::process::id()));
    let start = format!("setsid sleep {word} >/dev/null 2>&1 & echo started");
    let endless = Execute::new(format!("trap '' TERM; {start}; wait"), [ReadInCwd]);
    let gone = || wait_until(|| !is_running(&word));

    assert_eq!(run(&fs, &start, &[ReadInCwd]).exit_code, Some(0));
    gone();
    let late = Execute { timeout: Duration::from_secs(1), ..endless.clone() }
        .run(&fs, &Call::new())
        .done();
    assert_eq!((&*late.output, late.exit_code), ("started\n", None));
    gone();
    let call = Call::new();
    thread::scope(|threads| {
        threads.spawn(|| endless.run(&fs, &call).fails(Cancelled));
        wait_until(|| is_running(&word));
        call.cancel();
    });
    gone();
    let call = Call::new();
    let mut dropped = Box::pin(endless.run(&fs, &call));
    assert!(block_on(future::poll_once(&mut dropped)).is_none());
    wait_until(|| is_running(&word));
    drop(dropped);
    gone();
}
