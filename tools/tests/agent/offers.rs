use leashfs_composite::Composite;

use crate::*;

/// Which of four tools are offered, one for each access.
fn offered(agent: AgentBuilder) -> String {
    let names = agent.build().unwrap().offers().into_iter().map(|offer| offer.definition.name);
    let some = names.filter(|name| ["ls", "write_file", "edit_file", "delete"].contains(&&**name));
    Vec::from_iter(some).join(" ")
}

fn mounted(paths: &[&str], rules: impl IntoIterator<Item = Result<Rule>>) -> AgentBuilder {
    let mount = |mounts: Composite, path: &&str| mounts.mount(path, State::new()).unwrap();
    let policy = Policy::new(rules.into_iter().map(Result::unwrap));
    let guard = Guard::new(paths.iter().fold(Composite::new(), mount), policy).unwrap();
    Agent::builder(guard).caller_holds_plans()
}

#[test]
fn a_tool_is_left_out_only_if_no_call_of_it_could_be_allowed() {
    const ALL: &str = "ls write_file edit_file delete";
    let closed = || Rule::deny([Read, Write], ["/**"]);
    for (rules, expected) in [
        (vec![], ALL),
        (vec![closed()], ""),
        (vec![Rule::deny([Write], ["/**"])], "ls"),
        (vec![Rule::deny([Delete], ["/**"])], "ls write_file edit_file"),
        (vec![Rule::deny([Read], ["/**"])], "write_file"),
        (vec![Rule::allow([Read, Write], ["/a/**/*.{rs,md}"]), closed()], ALL),
        (vec![Rule::interrupt([Read, Write], ["/a/b"]), closed()], ALL),
        (vec![Rule::interrupt([Write], ["/a/b"]), closed()], "write_file edit_file"),
        (
            vec![Rule::allow([Read], ["/in/**"]), Rule::allow([Write], ["/out/**"]), closed()],
            "ls write_file",
        ),
    ] {
        let shown = format!("{rules:?}");
        assert_eq!(offered(mounted(&["/"], rules)), expected, "{shown}");
    }
}

#[test]
fn only_what_is_mounted_and_what_every_policy_allows_counts() {
    let read_only = || [Rule::deny([Write], ["/w/**"])];
    assert_eq!(offered(mounted(&["/w"], read_only())), "ls");
    assert_eq!(offered(mounted(&["/w", "/x"], read_only())), "ls write_file edit_file delete");

    let only = |path| [Rule::allow([Write], [path]), Rule::deny([Write], ["/**"])];
    let narrowed = Policy::new(only("/b/**").map(Result::unwrap));
    assert_eq!(offered(mounted(&["/"], only("/a/**")).narrow(narrowed)), "ls");
}

#[test]
fn the_view_holds_for_the_instructions() {
    let told = |mounts: &[&str]| {
        let rules = [Rule::deny([Read, Write], ["/vault/**"]), Rule::deny([Write], ["/docs/**"])];
        block_on(mounted(mounts, rules).build().unwrap().instructions())
    };
    let text = told(&["/work", "/vault", "/docs"]);
    assert!(text.contains(":\n- /docs: virtual files, read-only\n- /work: virtual files\nGive"));
    assert_eq!(text, told(&["/work", "/docs"]));
}
