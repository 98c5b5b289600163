//! Reaching a server, losing it, and what is said about that.

use std::{path::Path, process::Command};

use leashfs::{Call, Error, ErrorKind::*, Filesystem, Operations, Store, Transactional, block_on};

use crate::{
    database::{Cluster, Database, output},
    support::*,
};

on_each_engine!(calls_and_drops_work_inside_tokio);

fn calls_and_drops_work_inside_tokio(database: &Database) {
    let work = async || {
        let (store, large) = (database.open(), vec![b'x'; 2 << 20]);
        store.write("/f", &large).await.unwrap();
        let (call, file) = (Call::new(), path("/f"));
        assert!(store.open(&call, &file).await.unwrap().into_bytes().unwrap() == large);
        drop(store.open(&call, &file).await.unwrap());
        drop(store.hold(&call).await.unwrap());
        assert_eq!(paths(&store.glob("*", "/").await.unwrap()), ["/f"]);
    };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(work());
    // Here each step runs on the runtime's own thread.
    leashfs::Wait::Long.allowed(|| runtime.block_on(work()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lost_connection_is_a_clear_error_and_the_next_call_reconnects() {
    let cluster = Cluster::new(&[]);
    let store = Store::open(&cluster.url).unwrap();
    store.write("/large", vec![b'x'; 2 << 20]).done();
    let file = block_on(store.open(&Call::new(), &path("/large"))).unwrap();
    store.write("/f", "hit").done();

    cluster.crash();
    let errors = [
        (file.into_bytes().unwrap_err(), "the connection to the store was lost"),
        (store.grep("hit", "/").fails(Io), "can't connect to the store"),
        (store.write("/f", "").fails(Io), "can't connect to the store"),
    ];
    for (error, cause) in errors {
        assert_keeps_secret(&error, cause, cluster.password());
    }
    cluster.start();
    assert_eq!(store.read_bytes("/f").done(), b"hit");

    // A restart between two calls fails neither.
    cluster.crash();
    cluster.start();
    store.edit("/f", "hit", "miss").done();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_refused_login_does_not_show_the_password() {
    let cluster = Cluster::new(&[]);
    let wrong = cluster.url.replace(cluster.password(), "s3cret");
    assert_keeps_secret(&refusal(&wrong), "password authentication failed", "s3cret");
    assert_keeps_secret(
        &refusal(&format!("{}2", cluster.url)),
        "does not exist",
        cluster.password(),
    );
}

#[test]
fn a_server_that_never_answers_is_an_error() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://me@{}/db?connect_timeout=1", silent.local_addr().unwrap());
    assert_says(Store::open(&url).unwrap().ls("/").fails(Io), "no answer in 1 s");
}

#[test]
fn a_bad_url_is_refused_without_its_password() {
    for (url, cause) in [
        ("mysql://me:s3cret@127.0.0.1/db", "sqlite:FILE or postgres://"),
        ("host=127.0.0.1 password=s3cret", "sqlite:FILE or postgres://"),
        ("postgres:me:s3cret@127.0.0.1/db", "postgres://USER"),
        ("postgres://me:a@s3cret@127.0.0.1/db", "%40"),
        ("postgres://127.0.0.1/db?password=a@s3cret", "%40"),
        ("postgres://127.0.0.1/db?password=a&s3cret=b", "not valid"),
        ("postgres://me:s3cret/db", "port"),
        ("postgres://me:s3cret@127.0.0.1:x/db", "port"),
        ("postgres://me:s3cret@127.0.0.1/db?colour=red", "colour"),
        ("postgres://me:s3cret@127.0.0.1/db?sslmode=maybe", "sslmode"),
        ("postgres://me:s3cret@127.0.0.1/db?sslrootcert=missing.pem", "no certificate"),
        ("sqlite:", "name a file"),
        ("sqlite::memory:", "name a file"),
        ("sqlite:///files.db", "name a file"),
    ] {
        let Err(error) = Store::open(url) else { panic!("{url} was taken") };
        assert_eq!(error.kind(), InvalidConfig);
        assert_keeps_secret(&error, cause, "s3cret");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_takes_only_the_right_authority_and_host_name() {
    let folder = tempfile::tempdir().unwrap();
    certify(folder.path(), "ours", "");
    certify(folder.path(), "theirs", "");
    let leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:store.test";
    certify(folder.path(), "server", &format!("-CA ours.pem -CAkey ours.key {leaf}"));
    let settings =
        ["ssl = on", "ssl_cert_file = '../server.pem'", "ssl_key_file = '../server.key'"];
    let (secure, plain) = (Cluster::in_folder(folder, &settings), Cluster::new(&[]));

    // With `hostaddr`, the name is only what the certificate must show.
    let write = |cluster: &Cluster, name: &str, options: &str| {
        let url =
            format!("{}?hostaddr=127.0.0.1&{options}", cluster.url.replace("127.0.0.1", name));
        Store::open_in(&url, secure.folder.path())?.write("/f", "").outcome()
    };
    write(&secure, "store.test", "sslrootcert=ours.pem").unwrap();
    for (cluster, name, options, cause) in [
        (&secure, "store.test", "sslrootcert=theirs.pem", "UnknownIssuer"),
        (&secure, "store.test", "", "certificate"),
        (&secure, "127.0.0.1", "sslmode=require", "certificate"),
        (&secure, "other.test", "sslrootcert=ours.pem", "not valid for name"),
        (&secure, "other.test", "sslrootcert=ours.pem&sslmode=verify-ca", "not valid for name"),
        (&plain, "store.test", "sslrootcert=ours.pem&sslmode=prefer", "does not support TLS"),
    ] {
        assert_keeps_secret(&write(cluster, name, options).unwrap_err(), cause, cluster.password());
    }
    write(&plain, "store.test", "sslmode=disable").unwrap();
}

/// Makes `NAME.pem` and `NAME.key`.
fn certify(folder: &Path, name: &str, options: &str) {
    let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key");
    let arguments = format!("req -x509 -subj /CN={name} {key} -out {name}.pem {options}");
    output(Command::new("openssl").args(arguments.split_whitespace()).current_dir(folder));
}

fn refusal(url: &str) -> Error {
    Store::open(url).unwrap().ls("/").fails(Io)
}

#[track_caller]
fn assert_keeps_secret(error: &Error, cause: &str, password: &str) {
    assert_says(error, cause);
    assert!(!format!("{error} {error:?}").contains(password), "{error:?}");
}
