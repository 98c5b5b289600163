use crate::{MOUNT, Project};

pub const STORE: &str = "[[mount]]\npath = \"/m\"\ntype = \"store\"\n";
const APPROVE: &str = r#"{"decisions": [{"type": "approve"}]}"#;

/// The keys of a namespace that no other test has, on the server of the tests.
pub fn on_postgres() -> String {
    let url = std::env::var("LEASHFS_TEST_POSTGRES").unwrap();
    format!("url = \"{url}\"\nnamespace = \"cli {}\"\n", fastrand::u64(..))
}

/// Two workers share nothing but the database.
fn one_worker_pauses_and_another_resumes(keys: &str) {
    let config = format!("{STORE}{keys}[checkpointer]\n{keys}[interrupt_on]\nedit_file = true\n");
    let workers = [(); 2].map(|()| Project::with(&[("own.toml", &config)]));
    let run = |worker: usize, rest: &[&str]| {
        workers[worker].run(&[&["--config", "own.toml"], rest].concat())
    };
    run(0, &["write", "/m/100%_o'k", "tea"]).expect(0, "");
    run(0, &["edit", "/m/100%_o'k", "tea", "coffee"]).expect(3, "Paused");
    run(1, &["pending"]).expect(0, "+coffee");
    run(1, &["resume", APPROVE]).expect(0, "");
    run(0, &["resume", APPROVE]).expect(1, "resumed already");
    assert_eq!(run(0, &["grep", "-o", "content", "e"]).out, "/m/100%_o'k:1:coffee\n");
}

#[test]
fn workers_share_files_and_paused_calls_in_sqlite() {
    let shared = tempfile::tempdir().unwrap();
    one_worker_pauses_and_another_resumes(&format!(
        "url = \"sqlite:{}/db\"\n",
        shared.path().display()
    ));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn workers_share_files_and_paused_calls_in_postgres() {
    one_worker_pauses_and_another_resumes(&on_postgres());
}

#[test]
fn a_url_can_come_from_the_environment() {
    let project = Project::with(&[("own.toml", &format!("{STORE}url_env = \"FILES\"\n"))]);
    let arguments = ["--config", "own.toml", "write", "/m/a", ""];
    project.run(&arguments).expect(2, "an environment variable that is set");
    assert!(
        project.command(&arguments).env("FILES", "sqlite:db").output().unwrap().status.success()
    );
    assert!(project.path("db").exists());
}

#[test]
fn confinement_a_file_that_was_not_named_reaches_no_other_database() {
    let overlay = crate::overlays::OVERLAY;
    for table in [STORE, overlay, &format!("{MOUNT}[checkpointer]\n")] {
        for key in
            ["url = \"sqlite:../db\"", "url = \"postgres://localhost/db\"", "url_env = \"HOME\""]
        {
            let project = Project::with(&[("leashfs.toml", &format!("{table}{key}\n"))]);
            project.run(&["tools"]).expect(2, "name it with --config");
        }
    }
}

#[test]
fn a_password_is_in_no_message_and_out_of_the_agents_reach() {
    for url in ["postgres://me:hunter2@localhost/db", "postgres://localhost/db?password=hunter2"] {
        for (line, status) in [
            (format!("url = \"{url}"), 2),
            (format!("url = {url}"), 2),
            (format!("uri = \"{url}\""), 2),
            (format!("quota = \"{url}\""), 2),
            (format!("url = \"{}\"", url.replace("postgres", "mysql")), 2),
            (format!("url = \"{}\"", url.replace("hunter2", "a@hunter2@")), 2),
            (format!("url = \"{url}\""), 1),
        ] {
            let project = Project::with(&[("own.toml", &format!("{MOUNT}{STORE}{line}\n"))]);
            let ran = project
                .run(&["--config", "own.toml", "read", "/own.toml"])
                .expect(status, "own.toml");
            assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
        }
    }
}

#[test]
fn a_password_in_a_form_that_is_refused_is_not_shown_either() {
    for (line, cause) in [
        ("password = \"hunter2\"", "unknown field `password`"),
        ("url = \"me:hunter2@localhost/db\"", "postgres://USER:PASSWORD@HOST"),
        ("url = \"Host=localhost;Password=hunter2\"", "postgres://USER:PASSWORD@HOST"),
    ] {
        let project = Project::with(&[("leashfs.toml", &format!("{STORE}{line}\n"))]);
        let ran = project.run(&["ls"]).expect(2, cause);
        assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
}

#[test]
fn keys_that_do_not_fit_are_refused() {
    for (keys, cause) in [
        ("", "give either `url`"),
        ("url = \"sqlite:a\"\nurl_env = \"B\"", "give either `url`"),
        ("url = \"sqlite:a\"\nroot = \".\"", "a store mount has no `root`"),
        ("url = \"sqlite:///a\"", "sqlite:/absolute.db"),
        ("url = \"sqlite:a\"\nnamespace = \"\"", "a namespace has 1 to"),
    ] {
        Project::with(&[("leashfs.toml", &format!("{STORE}{keys}\n"))])
            .run(&["ls"])
            .expect(2, cause);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_database_that_commands_could_reach_is_refused() {
    let sandbox = MOUNT.replace("disk", "sandbox");
    for table in [STORE, "[checkpointer]\n"] {
        let project =
            Project::with(&[("leashfs.toml", &format!("{sandbox}{table}url = \"sqlite:db\"\n"))]);
        project.run(&["ls"]).expect(2, "lies in the folder of the sandbox");
    }
}
