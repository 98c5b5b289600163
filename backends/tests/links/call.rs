use std::time::Duration;

use futures_lite::future::block_on;
use leashfs_backends::{Call, Error, ErrorKind, Result, VPath, limits::LINK_HOPS};

use crate::path;

/// The call as it reaches `/0` from `/{hops}`, where each number is a link to the one before it.
fn after(hops: usize) -> Result<Call> {
    block_on(Call::new().follow(&path(&format!("/{hops}")), |call, at: VPath| async move {
        match at.name().unwrap().parse::<usize>().unwrap() {
            0 => Ok(call),
            left => Err(Error::met_link(at, Some(path(&format!("/{}", left - 1))))),
        }
    }))
}

#[test]
fn links_are_followed_up_to_the_limit() {
    assert_eq!(after(LINK_HOPS).unwrap().aliases().count(), LINK_HOPS);
    let error = after(LINK_HOPS + 1).unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::Link, Some(&path("/41"))));
}

#[test]
fn a_call_keeps_each_earlier_spelling_as_its_mount_sees_it() {
    let aliases = |call: Call| Vec::from_iter(call.aliases());
    let call = after(2).unwrap();
    assert_eq!(aliases(call.clone()), [path("/2"), path("/1")]);
    assert_eq!(aliases(call.entering("a")), [path("/2/a"), path("/1/a")]);
    assert_eq!(aliases(call.entering("a").below(&path("/1"))), [path("/a")]);
}

#[test]
fn an_approval_is_for_exactly_its_paths_at_any_depth() {
    let call = Call::new().approving([path("/m/a")]);
    assert!(call.is_approved(&path("/m/a")) && !call.is_approved(&path("/a")));
    assert!(call.below(&path("/m")).is_approved(&path("/a")));
}

#[test]
fn a_call_stops_when_cancelled_or_at_its_first_deadline() {
    let stop = |call: &Call| call.check().err().map(|error| error.kind());
    let hour = Duration::from_secs(3600);
    assert_eq!(stop(&Call::new().within(Duration::ZERO).within(hour)), Some(ErrorKind::TimedOut));
    let call = Call::new().within(hour);
    assert_eq!(stop(&call), None);
    call.clone().cancel();
    assert_eq!(stop(&call), Some(ErrorKind::Cancelled));
}
