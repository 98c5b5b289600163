//! Nanoseconds for one verdict. `benches/verdict.py` gives it the rules and paths as JSON, and times the peer.

use std::{error::Error, hint::black_box, time::Instant};

use leashfs::{Mode, Operation, Policy, VPath};

const ROUNDS: usize = 20_000;

fn main() -> Result<(), Box<dyn Error>> {
    let (policy, paths): (Policy, Vec<String>) = serde_json::from_reader(std::io::stdin())?;
    let verdict = |path: &String| -> leashfs::Result<Mode> {
        Ok(policy.verdict(Operation::Read, &VPath::parse(path)?, false).mode)
    };
    let start = Instant::now();
    for path in paths.iter().cycle().take(ROUNDS * paths.len()) {
        black_box(verdict(black_box(path))?);
    }
    let nanoseconds = start.elapsed().as_secs_f64() * 1e9 / (ROUNDS * paths.len()) as f64;
    let modes = paths.iter().map(verdict).collect::<Result<Vec<_>, _>>()?;
    println!("{}", serde_json::json!([nanoseconds, modes]));
    Ok(())
}
