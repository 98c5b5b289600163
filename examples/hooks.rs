//! Policy that patterns can't say: a rate limit and a content check on writes.
//!
//! `cargo run --example hooks`

use std::{
    collections::VecDeque,
    sync::Mutex,
    time::{Duration, Instant},
};

use leashfs::{Activity, Guard, Hook, HookResult, Operations, State, async_trait};

/// At most `writes` writes and edits in any `window`.
struct RateLimit {
    writes: usize,
    window: Duration,
    recent: Mutex<VecDeque<Instant>>,
}

#[async_trait]
impl Hook for RateLimit {
    async fn before(&self, activity: &Activity) -> HookResult {
        if activity.content.is_some() {
            let mut recent = self.recent.lock().map_err(|_| "the rate limit is broken")?;
            recent.retain(|time| time.elapsed() < self.window);
            if recent.len() >= self.writes {
                return Err(format!(
                    "at most {} writes in {:?}; wait, then try again",
                    self.writes, self.window
                )
                .into());
            }
            recent.push_back(Instant::now());
        }
        Ok(())
    }
}

struct NoPrivateKeys;

#[async_trait]
impl Hook for NoPrivateKeys {
    async fn before(&self, activity: &Activity) -> HookResult {
        let text = String::from_utf8_lossy(activity.content.as_deref().unwrap_or_default());
        if text.contains("PRIVATE KEY-----") {
            Err("private keys don't belong in this project".into())
        } else {
            Ok(())
        }
    }
}

fn main() -> leashfs::Result<()> {
    let limit =
        RateLimit { writes: 2, window: Duration::from_secs(3600), recent: Mutex::default() };
    let fs = Guard::builder(State::new()).hook(NoPrivateKeys).hook(limit).build()?;
    let write = |content: &str| {
        let reply = leashfs::block_on(fs.write("/notes.md", content))
            .map_or_else(|error| error.to_string(), |_| "written".into());
        println!("{content:?}: {reply}");
        reply
    };
    assert!(write("-----BEGIN PRIVATE KEY-----").contains("private keys"));
    assert_eq!([write("one"), write("two")], ["written", "written"]);
    assert!(write("three").contains("at most 2 writes"));
    assert_eq!(leashfs::block_on(fs.read_bytes("/notes.md"))?, b"two");
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
