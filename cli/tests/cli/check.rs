use std::os::unix::fs::symlink;

use crate::{MOUNT, Project, rule};

fn configured(parts: &[&str]) -> Project {
    Project::with(&[("leashfs.toml", &parts.concat())])
}

fn holed() -> String {
    [MOUNT, &rule("allow", "read", "/w/**"), &rule("deny", "read", "/w/.env")].concat()
}

#[test]
fn the_starter_rules_are_clean() {
    let project = Project::with(&[(".env", ""), (".git/HEAD", "")]);
    assert_eq!(
        project.run(&["check", "--strict"]).expect(0, "").out,
        "Found no errors and no warnings.\n"
    );
}

#[test]
fn a_hole_is_drawn_and_stops_every_call() {
    let project = configured(&[&holed()]);
    let drawn = r#"error[hole]: `/w/.env` of rule 2 has no effect on read, because rule 1 comes first
  --> leashfs.toml:11:10
   |
11 | paths = ["/w/.env"]
   |          ^^^^^^^^^ this would deny /w/.env
   |
  ::: leashfs.toml:7:10
   |
 7 | paths = ["/w/**"]
   |          ------- but this allow rule matches it first
   |
   = example: reading /w/.env is allowed
   = help: move rule 2 above rule 1

Found 1 error and no warnings.
"#;
    assert_eq!(project.run(&["check"]).expect(2, "").out, drawn);
    project.run(&["ls"]).expect(2, "leashfs.toml:9").expect(2, "move rule 2 above rule 1");
    let json = project.run(&["check", "--json"]).expect(2, "").json();
    let hole = &json["diagnostics"][0];
    assert_eq!([&hole["code"], &hole["example"]["path"]], ["hole", "/w/.env"]);
    assert_eq!(hole["labels"][1]["line"], 5);
}

#[test]
fn allow_holes_makes_a_hole_a_warning() {
    let project = configured(&["allow_holes = true\n", &holed()]);
    project.run(&["check"]).expect(0, "warning[hole]");
    project.run(&["check", "--strict"]).expect(2, "warning[hole]");
    project.run(&["ls"]).expect(0, "/leashfs.toml");
}

#[test]
fn explain_shows_what_was_overridden() {
    let project = configured(&[&holed()]);
    assert_eq!(
        project.run(&["explain", "read", "/w/.env"]).expect(0, "").out,
        "allow by rule 1 (leashfs.toml, line 5): allow read /w/**\n  \
         overrides rule 2 (leashfs.toml, line 9): deny read /w/.env\n"
    );
    let json = project.run(&["explain", "read", "/w/.env", "--json"]).json();
    assert_eq!(json["overridden"][0]["origin"]["line"], 9);
    assert_eq!([&json["name"], &json["overridden"][0]["name"]], ["rule 1", "rule 2"]);
}

#[test]
fn explain_tells_of_links_gates_and_folders_on_the_way() {
    let rules = [rule("allow", "read", "/w/**"), rule("deny", "read", "/**")].concat();
    let project = configured(&[MOUNT, &rules, "[interrupt_on]\ngrep = true\n"]);
    project.put("w/a", "");
    symlink("a", project.path("w/link")).unwrap();
    let explain = |path| project.run(&["explain", "read", path]);
    explain("/w/link")
        .expect(0, "\n  /w/link leads through a link to /w/a\n")
        .expect(0, "\n  interrupt_on makes grep wait for a person\n");
    explain("/")
        .expect(0, "allow because the rules could allow something below it\n  overrides rule 2");
    assert_eq!(explain("/x").out, "deny by rule 2 (leashfs.toml, line 9): deny read /**\n");
}

#[test]
fn a_guarded_name_that_is_really_a_folder_is_checked_as_one() {
    let rules = [("allow", "/**/*.json"), ("deny", "/.aws"), ("deny", "/**")];
    let project =
        configured(&[MOUNT, &rules.map(|(mode, path)| rule(mode, "read", path)).concat()]);
    project.run(&["check"]).expect(0, "no warnings");
    project.put(".aws/config", "");
    project.run(&["check"]).expect(0, "[overlap]").expect(0, "reading /.aws/a.json is allowed");
}

#[test]
fn a_pattern_must_lie_in_a_mount() {
    let mount = MOUNT.replace("\"/\"", "\"/w/x\"");
    for pattern in ["/w/x/k", "/W/X/k", "/**/k", "/*/x/k", "/w"] {
        configured(&[&mount, &rule("deny", "read", pattern)]).run(&["check"]).expect(0, "no warn");
    }
    for pattern in ["/.env", "/w/y/**", "/*.d/x/k"] {
        let ran = configured(&[&mount, &rule("deny", "read", pattern)]).run(&["check"]);
        ran.expect(0, "of rule 1 lies under no mount").expect(0, "the path of a mount: /w/x");
    }
    let stray = configured(&[&mount, &rule("deny", "read", "/*.pem")]);
    stray.run(&["check"]).expect(0, "example: reading /w/x/a.pem is allowed");
    let project = Project::with(&[]);
    let host = project.path("").canonicalize().unwrap().display().to_string();
    project.put("leashfs.toml", [MOUNT, &rule("deny", "read", &format!("{host}/.env"))].concat());
    project
        .run(&["check"])
        .expect(0, "is a host path")
        .expect(0, &format!("where {host} is /"))
        .expect(0, "example: reading /.env is allowed");
}

#[test]
fn a_denied_link_to_an_open_file_is_found() {
    let project = Project::with(&[("conf/prod", ""), ("k.pem", ""), ("app/x", "")]);
    for (target, link) in [("../conf/prod", "app/.env"), ("k.pem", ".env"), ("gone", ".netrc")] {
        symlink(target, project.path(link)).unwrap();
    }
    (project.run(&["check"]))
        .expect(0, "/app/.env is a link to /conf/prod, which rule 1 does not guard")
        .expect(0, "help: add `/conf/prod` to rule 1")
        .expect(0, "/.netrc is a link to /gone, which")
        .expect(0, "and 2 warnings.");
}

#[test]
fn a_link_on_the_way_to_a_denied_name_is_found() {
    let project = Project::with(&[("dotfiles/docker/config.json", "")]);
    for link in [".docker", ".cargo", "other"] {
        symlink("dotfiles/docker", project.path(link)).unwrap();
    }
    (project.run(&["check"]))
        .expect(0, "/.docker/config.json leads through a link to /dotfiles/docker/config.json")
        .expect(0, "help: guard the same paths below `/dotfiles/docker`")
        .expect(0, "and 2 warnings.");
}

#[test]
fn a_denied_link_into_another_mount_is_found() {
    let mount = |name| MOUNT.replace("\"/\"", &format!("\"/{name}\"")).replace('.', name);
    let project = configured(&[&mount("app"), &mount("conf"), &rule("deny", "read", "/**/.env*")]);
    ["app/a", "conf/prod", "unmounted"].iter().for_each(|file| project.put(file, ""));
    symlink("../conf/prod", project.path("app/.env")).unwrap();
    symlink("../unmounted", project.path("app/.env.local")).unwrap();
    project.run(&["check"]).expect(0, "/app/.env is a link to /conf/prod").expect(0, "1 warning.");
}

#[test]
fn a_folder_that_could_not_be_searched_is_named_once() {
    let own = rule("deny", "read", "/**/.env");
    let project = configured(&[MOUNT, &own, &own.replace("[rule]", "[agent.a.rule]")]);
    project.put(&format!("{}f", "d/".repeat(300)), "");
    project.run(&["check"]).expect(0, "warning[unsearched]: /d/d/").expect(0, "1 warning.");
}

#[test]
fn a_folder_that_is_mounted_twice_needs_one_verdict() {
    let second = MOUNT.replace("\"/\"", "\"/docs\"").replace("\".\"", "\"d\"");
    let check = |pattern| {
        let project = configured(&[MOUNT, &second, &rule("deny", "read", pattern)]);
        project.put("d/a", "");
        project.run(&["check"])
    };
    check("/docs/*.key").expect(0, "so /docs/a.key is also /d/a.key").expect(0, "1 warning.");
    check("/d/k")
        .expect(0, "the mounts at / and /docs share a host folder, so /d/k is also /docs/k");
    check("/**/*.key").expect(0, "no warnings");
}

#[test]
fn against_tells_what_is_newly_permitted() {
    let project = configured(&[MOUNT, &rule("deny", "write", "/a/*.pem")]);
    project.put("old.toml", [MOUNT, &rule("deny", "write", "/*/*.pem")].concat());
    (project.run(&["check", "--against", "old.toml"]))
        .expect(0, "leashfs.toml permits write, delete on /b/a.pem, and old.toml does not")
        .expect(0, "--> old.toml:7:10");
    let reverse = ["check", "--config", "old.toml", "--against", "leashfs.toml"];
    project.run(&reverse).expect(0, "no warnings");
    project.run(&["check", "--against", "gone.toml"]).expect(2, "can't read gone.toml");
}

#[test]
fn against_needs_none_of_the_old_mounts() {
    let project = configured(&[MOUNT]);
    project
        .put("../old.toml", [&MOUNT.replace('.', "gone"), &*rule("deny", "read", "/k")].concat());
    project.run(&["check", "--strict", "--against", "../old.toml"]).expect(2, "permits read on /k");
}

#[test]
fn against_compares_each_agent_and_its_gates() {
    let deny = |path| rule("deny", "read", path);
    let own = |path| deny(path).replace("[rule]", "[agent.a.rule]");
    let narrow = |path| format!("[agent.a]\nnarrow = true\n{}", own(path));
    let gains = |old: &str, new: &str| {
        let project = configured(&[MOUNT, new]);
        project.put("old", old);
        let json = project.run(&["check", "--against", "old", "--json"]).expect(0, "").json();
        let messages = json["diagnostics"].as_array().unwrap().iter();
        let gains =
            messages.filter_map(|it| it["message"].as_str()?.strip_suffix(", and old does not"));
        Vec::from_iter(gains).join("; ").replace("the agent `a` of leashfs.toml", "a")
    };
    assert_eq!(gains(&own("/k"), &own("/k")), "");
    assert_eq!(gains(&own("/k"), &own("/other")), "a permits read on /k");
    assert_eq!(gains(&own("/k"), "[agent.a]"), "a permits read on /k");
    assert_eq!(gains(&own("/k"), &(deny("/k") + &narrow("/other"))), "");
    let main = deny("/m");
    assert_eq!(
        gains(&[&*main, &narrow("/k")].concat(), &[&*main, &own("/k")].concat()),
        "a permits read on /m"
    );
    assert_eq!(
        gains(&[&*main, &narrow("/k")].concat(), &narrow("/k")),
        "leashfs.toml permits read on /m"
    );

    let gate = "[interrupt_on]\ndelete = true\n";
    assert_eq!(gains(gate, gate), "");
    assert_eq!(gains(gate, "[agent.a]"), "leashfs.toml permits delete without an approval");
    assert_eq!(
        gains(&gate.replace('[', "[agent.a."), "[agent.a]"),
        "a permits delete without an approval"
    );
}

#[test]
fn only_the_colours_steer_a_terminal() {
    let config = holed().replace(".env\"]", "\\u001b[2J]\u{9b}\u{202e}\"] # \u{9b}2J");
    let project = configured(&[&config.replace('\n', "\r\n")]);
    let plain = project.run(&["check"]).expect(2, r"\u{9b}2J").out;
    assert!(!plain.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']), "{plain:?}");
    let output = project.command(&["check"]).env("CLICOLOR_FORCE", "1").output().unwrap();
    let coloured = String::from_utf8(output.stdout).unwrap();
    assert!(coloured.contains("\u{1b}[1m") && !coloured.contains(['\u{9b}', '\u{202e}']));
}

#[test]
fn an_error_in_the_file_is_underlined() {
    let ran = configured(&[MOUNT, &rule("dney", "read", "/a")]).run(&["check"]);
    ran.expect(2, "8 | mode = \"dney\"\n  |        ^^^^^^");
}
