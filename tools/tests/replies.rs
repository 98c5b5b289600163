//! What a model reads.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use futures_lite::future::block_on;
use leashfs_backends::{Operations, State};
use leashfs_tools::Toolbox;
use serde_json::{Value, json};

fn tools_on(files: &[(&str, &[u8])]) -> Toolbox {
    let state = State::new();
    files.iter().for_each(|(path, bytes)| drop(block_on(state.write(path, bytes)).unwrap()));
    Toolbox::new(state)
}

fn text(tools: &Toolbox, tool: &str, arguments: Value) -> String {
    block_on(tools.call(tool, &arguments))
        .map_or_else(|error| format!("Error: {error}"), |reply| reply.to_string())
}

#[test]
fn schemas_are_plain_and_strict() {
    fn assert_strict(object: &serde_json::Map<String, serde_json::Value>) {
        assert_eq!(object["additionalProperties"], false);
        for (name, property) in object["properties"].as_object().unwrap() {
            match property["type"].as_str().unwrap() {
                "array" => assert_strict(property["items"].as_object().unwrap()),
                plain => assert!(["string", "integer", "boolean"].contains(&plain), "{name}"),
            }
            assert!(
                property["description"].is_string() && property.get("format").is_none(),
                "{name}"
            );
        }
    }
    let definitions = tools_on(&[]).definitions();
    let names: Vec<_> = definitions.iter().map(|tool| tool.name.as_str()).collect();
    assert_eq!(
        names.join(" "),
        "ls read_file write_file edit_file delete glob grep multi_edit mkdir copy move"
    );
    for tool in definitions {
        assert!(tool.description.ends_with('.'));
        assert_strict(&tool.parameters);
    }
}

#[test]
fn a_read_says_what_it_shows_and_how_to_go_on() {
    let tools = tools_on(&[
        ("/a", b"one\r\ntwo\nthree"),
        ("/empty", b""),
        ("/latin", b"caf\xE9"),
        ("/z", b"PK\x03\x04\0\0"),
    ]);
    let read = |arguments| text(&tools, "read_file", arguments);
    assert_eq!(
        read(json!({"file_path": "/a", "limit": 2, "offset": null})),
        "     1\tone\n     2\ttwo\n[Lines 1-2; more follow. Continue with offset=2.]"
    );
    assert_eq!(read(json!({"file_path": "/a", "offset": 2})), "     3\tthree\n[Lines 3-3 of 3.]");
    assert!(read(json!({"file_path": "/a", "offset": 3})).contains("the file has 3 lines"));
    assert_eq!(read(json!({"file_path": "/empty"})), "The file is empty.");
    assert!(read(json!({"file_path": "/latin"})).contains("`encoding`"));
    assert!(read(json!({"file_path": "/latin", "encoding": "latin1"})).contains("café\n"));
    assert_eq!(read(json!({"file_path": "/z"})), "A binary file (application/zip) of 6 bytes.");
}

#[test]
fn a_huge_line_is_read_in_parts_that_add_up() {
    let line = "aé€".repeat(50_000);
    let tools = tools_on(&[("/min.js", line.as_bytes())]);
    let (mut whole, mut column) = (String::new(), Some(0));
    while let Some(at) = column {
        let reply = text(&tools, "read_file", json!({"file_path": "/min.js", "column": at}));
        assert!(reply.len() <= Toolbox::DEFAULT_BUDGET);
        let (row, notice) = reply.split_once('\n').unwrap();
        whole += row.strip_prefix("     1\t").unwrap();
        column = notice
            .split_once("column=")
            .map(|(_, rest)| rest.trim_end_matches(".]").parse().unwrap());
    }
    assert_eq!(whole, line);
}

#[test]
fn grep_has_three_modes() {
    let tools = tools_on(&[
        ("/a", b"x\nhit\nhit\n"),
        ("/b", b"hit"),
        ("/.gitignore", b"c"),
        ("/c", b"rare"),
    ]);
    let grep = |arguments| text(&tools, "grep", arguments);
    assert_eq!(grep(json!({"pattern": "hit", "path": "", "glob": ""})), "/a\n/b");
    assert_eq!(grep(json!({"pattern": "hit", "output_mode": "count"})), "/a:2\n/b:1");
    let capped =
        grep(json!({"pattern": "hit", "output_mode": "content", "context": 1, "max_count": 2}));
    assert!(capped.starts_with("/a-1-x\n/a:2:hit\n/a:3:hit\n[There are more results"), "{capped}");
    assert!(grep(json!({"pattern": "rare"})).contains("include_ignored"));
}

#[test]
fn no_silent_gaps_when_a_reply_is_full() {
    let paths: Vec<_> = (0..400).map(|number| format!("/file-{number:03}")).collect();
    let tools =
        tools_on(&paths.iter().map(|path| (path.as_str(), &b"hit"[..])).collect::<Vec<_>>())
            .with_budget(4000);
    for (tool, arguments) in
        [("ls", json!({})), ("glob", json!({"pattern": "*"})), ("grep", json!({"pattern": "hit"}))]
    {
        let reply = text(&tools, tool, arguments);
        assert!(
            reply.len() <= 4000
                && reply.starts_with("/file-000")
                && reply.contains("reply is full"),
            "{reply}"
        );
    }
    assert!(text(&tools, "ls", json!({"x".repeat(100_000): 1})).len() <= 4000);
}

#[test]
fn a_name_cannot_forge_a_row() {
    assert_eq!(text(&tools_on(&[("/a\n/etc", b"")]), "glob", json!({"pattern": "*"})), r"/a\n/etc");
}

#[test]
fn bad_arguments_get_the_cause_and_the_fix() {
    let tools = tools_on(&[]);
    for (tool, arguments, expected) in [
        ("read", json!({}), "did you mean `read_file`?"),
        ("read_file", json!({"path": "/a"}), "did you mean `file_path`?"),
        ("read_file", json!({}), "missing field `file_path`"),
        ("read_file", json!(["/a"]), "must be a JSON object"),
        ("read_file", json!({"file_path": "/a", "offset": -1}), "expected a whole number"),
        (
            "write_file",
            json!({"file_path": "/a", "content": {"a": 1}}),
            "content: expected a string",
        ),
        ("grep", json!({"pattern": "a", "output_mode": "contents"}), "did you mean `content`?"),
        ("grep", json!({"pattern": "a)(b", "regex": true}), "unopened group"),
        ("grep", json!({"pattern": r"\w{1000}{1000}", "regex": true}), "size limit"),
        ("delete", json!({"file_path": ""}), "has to stay"),
    ] {
        let reply = text(&tools, tool, arguments);
        assert!(reply.starts_with("Error: ") && reply.contains(expected), "{reply}");
    }
}

#[test]
fn an_edit_that_could_garble_or_do_nothing_is_refused() {
    let tools = tools_on(&[
        ("/sjis", b"\x83A = A\n"),
        ("/crlf", b"a\r\nb\r\n"),
        ("/quoted", "it\u{2019}s".as_bytes()),
    ]);
    let edit = |path, old, new, encoding| {
        let arguments = json!({"file_path": path, "old_string": old, "new_string": new, "replace_all": true, "encoding": encoding});
        text(&tools, "edit_file", arguments)
    };
    assert!(edit("/sjis", "A", "B", "").contains("half of a character"));
    assert!(edit("/sjis", "\u{fffd}A", "B", "").contains("not UTF-8"));
    assert!(edit("/sjis", "A", "¥", "shift_jis").contains("lacks a character"));
    assert_eq!(edit("/sjis", "A", "B", "shift_jis"), "Replaced 1 occurrence in /sjis.");
    assert!(edit("/crlf", "a\nb", "a\r\nb", "").contains("only in line ends"));
    assert!(edit("/quoted", "it's", "its", "").contains("look-alike"));
}

#[test]
fn no_silent_gaps_where_a_search_could_not_match() {
    let tools = tools_on(&[
        ("/app/[user-id]/p.tsx", b""),
        ("/latin", b"caf\xE9"),
        ("/a.pdf", b"%PDF-1.7\n%\xE2\xE3"),
    ]);
    assert_eq!(text(&tools, "glob", json!({"pattern": "app/[user-id]/*"})), "/app/[user-id]/p.tsx");
    assert!(
        text(&tools, "grep", json!({"pattern": "café", "path": "/latin"})).contains("`encoding`")
    );
    assert!(text(&tools, "read_file", json!({"file_path": "/a.pdf"})).contains("application/pdf"));
    assert!(
        !text(&tools, "grep", json!({"pattern": "a", "output_mode": "ask"}))
            .contains("did you mean")
    );
}
