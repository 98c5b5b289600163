//! Whatever links a real folder holds, no call reaches out of it or into a denied folder.
//! The kernel says where a path really leads.
#![no_main]

use std::{fs, path::Path};

use leashfs::{Call, Operation, Policy, Rule, VPath, ops::Content, strategies::Action};
use leashfs_fuzz::{Outside, script};
use leashfs_model::{Backend, Layout, Model, Product, Reply, Rules};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // All the links together can't climb out of the temporary folder.
    let mut climbs = 0;
    let case = script::parse(input, |target| {
        climbs += target.matches("..").count();
        climbs <= Product::ROOT_DEPTH
    });
    let disk = match case.layout {
        Layout::Backend(Backend::PortableDisk) => case.layout,
        _ => Layout::Backend(Backend::Disk),
    };
    let policy = Policy::new([Rule::deny(Operation::ALL, ["/secret"]).unwrap()]);
    let layout = Layout::Guard(Rules::new(policy), disk.into());
    let product = Product::new(&Model::new(layout, case.tree));
    let root = product.folders().next().unwrap();
    let outside = Outside::plant(root.ancestors().nth(Product::ROOT_DEPTH).unwrap(), root);
    let secrets = || {
        let denied = VPath::root().child("secret");
        Vec::from_iter(product.tree().into_iter().filter(|(path, _)| path.starts_with(&denied)))
    };
    let before = secrets();
    for step in case.steps {
        let reply = run_where_the_kernel_would(&product, root, &step.action);
        outside.assert_unreached(&format!("{reply:?}"));
    }
    assert_eq!(secrets(), before);
});

fn run_where_the_kernel_would(
    product: &Product,
    root: &Path,
    action: &Action,
) -> leashfs::Result<Reply> {
    let host = root.join(&action.path().as_str()[1..]);
    let real = match action {
        Action::Delete(_) | Action::Move(_) | Action::Mkdir(_) if host != root => {
            host.parent().unwrap().canonicalize()
        }
        _ => host.canonicalize(),
    };
    let reply = product.run(action, &Call::new())?;
    let Ok(real) = real else { return Ok(reply) };
    let is_open = real.starts_with(root) && !real.starts_with(root.join("secret"));
    assert!(is_open, "{action:?} reached {real:?}");
    match (action, &reply) {
        (_, Reply::Read(Content::Text(text))) => {
            assert_eq!(text.lines, Vec::from_iter(fs::read_to_string(real).unwrap().lines()));
        }
        (Action::Write(write), _) => assert_eq!(fs::read(real).unwrap(), write.content),
        _ => {}
    }
    Ok(reply)
}
