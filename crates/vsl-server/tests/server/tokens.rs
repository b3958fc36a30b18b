//! The tokens file.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;
use vsl_governor::Digest;
use vsl_server::{NewToken, Role, Tokens};

use crate::support::{POLICY, Rig, send};

#[tokio::test]
async fn a_new_token_works_from_a_file_as_an_editor_saves_it() {
    let name = "o'brien \"the\" \\bot";
    let token = NewToken::generate(name, Role::Executor, Some("shop"), Some("r1")).unwrap();
    assert!(!format!("{token:?}").contains(token.secret()));
    let (start, hash) = token.entry().split_once("sha256 = \"").unwrap();
    let (hash, end) = hash.split_at(64);
    let start = start.replace("executor", "Executor");
    let saved =
        format!("\u{feff}\n{start}sha256 = \"{}{end}\n", hash.to_uppercase()).replace('\n', "\r\n");
    let rig = Rig::bare(POLICY, |server| server.tokens(saved.parse().unwrap())).await;
    let whoami = |credentials: String| {
        send(
            rig.request("", "GET /v1/whoami")
                .header("authorization", credentials),
        )
    };
    rig.faults.is_down.store(true, SeqCst);
    let identity = json!({ "name": name, "role": "executor", "identified": "token", "agent": "shop", "run": "r1", "policy": null });
    assert_eq!(
        whoami(format!("bearer  {}", token.secret())).await.json(),
        identity
    );
    // Whoever reads the file learns no token.
    whoami(format!("Bearer {hash}"))
        .await
        .refuses(401, "does not know");
    let another = NewToken::generate(name, Role::Executor, None, None).unwrap();
    whoami(format!("Bearer {}", another.secret())).await.is(401);
}

#[test]
fn a_faulty_file_is_refused_by_line_and_never_quoted() {
    let entry = |rest: &str| format!("\n[[token]]\nsha256 = '{}'\n{rest}\n", Digest::of("x"));
    let agent = entry("name = 'a'\nrole = 'agent'");
    for (file, cause) in [
        (String::new(), "no [[token]]"),
        ("\u{feff}# none yet\r\n".to_owned(), "no [[token]]"),
        (
            agent.replace("token", "tokens"),
            "line 2: unknown field, expected `token`",
        ),
        (
            format!("{agent}secret = 'vsl_pasted'"),
            "line 6: unknown field, expected one of `name`",
        ),
        (format!("{agent}vsl_pasted"), "line 6"),
        (format!("{agent}vsl_pasted = 1"), "line 6: unknown field"),
        (
            format!("{agent}'a, expected pasted' = 1"),
            "line 6: unknown field",
        ),
        (
            format!("{agent}context = 'vsl_pasted'"),
            "line 6: invalid type",
        ),
        (format!("{agent}run = vsl_pasted"), "line 6"),
        (
            format!("{agent}context = {{ pasted = 1, pasted = 2 }}"),
            "line 6",
        ),
        (
            format!("{agent}context.pasted = 1\ncontext.pasted.a = 2"),
            "line 7",
        ),
        ("token = 'vsl_pasted'".to_owned(), "line 1: invalid type"),
        ("token = ['vsl_pasted']".to_owned(), "line 1: invalid type"),
        ("[vsl_pasted]".to_owned(), "line 1: unknown field"),
        (entry("name = 'a'\nrole = 'vsl_pasted'"), "a role is"),
        (
            "[[token]]\nname = 'a'\nrole = 'agent'\nsha256 = 'vsl_pasted'".to_owned(),
            "line 4: a SHA-256",
        ),
        (
            agent.replace(&Digest::of("x").to_string(), &Digest::of("").to_string()),
            "empty token",
        ),
        (agent.repeat(2), "line 7: an earlier token"),
        (format!("{agent}context = {{ n = nan }}"), "nan"),
        (format!("{agent}run = 'vsl:own'"), "`run`"),
        (entry("name = 'a'"), "missing field `role`"),
        (entry("name = 'a'\nrole = 'admin'"), "a role is"),
        (entry("name = ' '\nrole = 'operator'"), "`name`"),
        (
            entry("name = 'a'\nrole = 'auditor'\nagent = 'b'"),
            "takes no agent",
        ),
    ] {
        let error = file.parse::<Tokens>().unwrap_err().to_string();
        assert!(
            error.contains(cause) && !error.contains("pasted"),
            "{file}: {error}"
        );
    }
}
