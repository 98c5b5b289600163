//! The order of priority among scopes, for any lists and mode.

use leashfs::{Call, DefaultMode, ErrorKind, Guard, Mode, Permissions, Scope, Scopes, State};
use leashfs_model::temporary_folder;
use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::json;

use crate::check;

fn naive(user: &Permissions, project: &Permissions, call: &[Scope]) -> Mode {
    let listed = |list: fn(&Permissions) -> &Vec<Scope>, scope: &Scope| {
        list(user).contains(scope) || list(project).contains(scope)
    };
    if call.iter().any(|scope| listed(|it| &it.deny, scope)) {
        Mode::Deny
    } else if call.contains(&Scope::Unknown) || call.iter().any(|scope| listed(|it| &it.ask, scope))
    {
        Mode::Interrupt
    } else if call.iter().all(|scope| listed(|it| &it.allow, scope)) {
        Mode::Allow
    } else {
        match (user.default_mode, project.default_mode) {
            (_, Some(DefaultMode::AskAll)) | (Some(DefaultMode::AskAll), None) => Mode::Interrupt,
            _ => Mode::Allow,
        }
    }
}

fn permissions() -> impl Strategy<Value = Permissions> {
    let list = |most| vec(select(&Scope::ALL), 0..=most);
    let mode = option::of(select(&[DefaultMode::AllowAll, DefaultMode::AskAll]));
    (list(10), list(2), list(2), mode).prop_map(|(allow, deny, ask, default_mode)| Permissions {
        allow,
        deny,
        ask,
        default_mode,
        ..Permissions::default()
    })
}

#[test]
fn deny_comes_before_ask_before_allow_before_the_default() {
    let [home, folder] = [temporary_folder(), temporary_folder()];
    let scopes = Scopes::with_home(&folder, &home).unwrap();
    let guard = Guard::builder(State::new()).scopes(scopes.clone()).build().unwrap();
    check(
        1000,
        (permissions(), permissions(), vec(select(&Scope::ALL), 0..=3)),
        |(user, project, call)| {
            for (folder, permissions) in [(&home, &user), (&folder, &project)] {
                let folder = folder.path().join(".deepcode");
                std::fs::create_dir_all(&folder).unwrap();
                std::fs::write(
                    folder.join("settings.json"),
                    json!({"permissions": permissions}).to_string(),
                )
                .unwrap();
            }
            let enforced = match guard.admit(&Call::new(), &call).map_err(|error| error.kind()) {
                Ok(()) => Mode::Allow,
                Err(ErrorKind::ApprovalRequired) => Mode::Interrupt,
                Err(ErrorKind::Denied) => Mode::Deny,
                Err(other) => panic!("{other:?}"),
            };
            let expected = naive(&user, &project, &call);
            assert_eq!((scopes.decide(&call).unwrap(), enforced), (expected, expected));
            // Where "always" is offered, it holds.
            if scopes.ensure_allowable(&call).is_ok() {
                leashfs::block_on(scopes.allow_always(&call)).unwrap();
                assert_eq!(scopes.decide(&call).unwrap(), Mode::Allow);
            }
        },
    );
}
