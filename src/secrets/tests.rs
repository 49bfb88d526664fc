use proptest::prelude::*;

use super::known::Known;

fn hidden(known: &Known, text: &str) -> String {
    known.find(text).into_iter().rev().fold(text.into(), |mut text: String, range| {
        text.replace_range(range, "#");
        text
    })
}

#[test]
fn a_secret_is_known_by_its_name_or_its_shape() {
    // In two parts, so that no scanner takes this file for a leak.
    let token = ["ghp_", "Zr4tY7uI0oP3aS6dF9gH2jK5lQ8wE1xC4vB7"].concat();
    let key = ["-----BEGIN RSA PRIVATE", " KEY-----\nMIIEowIBAAKCAQEAmadeup\nQUJDREVGR0hJSktMTU5PUA"].concat();
    let cases = [
        ("Config(user='bob', password='open sesame')", "Config(user='bob', password='#')"),
        ("Config(user='bob', password='open ses...", "Config(user='bob', password='#"),
        (r#"{"apiKey": "abc", "n": "1"}"#, r##"{"apiKey": "#", "n": "1"}"##),
        (r#"Login { secret: Some("abc") }"#, r##"Login { secret: Some("#") }"##),
        ("{User:bob Password:hunter2}", "{User:bob Password:#}"),
        ("dsn='host=db password=hunter2'", "dsn='#'"),
        ("url='https://h/x?a=1&access_token=t0k3n&b=2'", "url='https://h/x?a=1&access_token=#&b=2'"),
        ("postgres://bob:p@ss@db/x", "postgres://bob:#@db/x"),
        ("Authorization: Bearer a1b2c3d4e5f6", "Authorization: Bearer #"),
        ("token='a1b2c3d4e5f6'", "token='#'"),
        (&format!("got {token}."), "got #."),
        (&key, &format!("{}\n#\n#", key.lines().next().unwrap())),
    ];
    for (text, expected) in cases {
        assert_eq!(hidden(&Known::default(), text), expected);
    }
}

#[test]
fn a_secret_is_known_by_its_value_even_when_it_is_cut() {
    let mut known = Known::default();
    known.add_variable("OPENAI_KEY", "sk-madeupkeyvalue");
    known.add_variable("DATABASE_URL", "postgres://bob:swordfish@localhost/shop");
    known.add_variable("OPAQUE", "q8Zr4tY7uI0oP3aS");
    known.add_variable("REGION", "far-north");
    known.add_dotenv(
        "# for staging alone, ask before use\nexport GREETING=\"hello there\" # why\nDEBUG=true\nPIN_PASS=ab12\n",
    );
    let cases = [
        ("'sk-madeupkeyvalue' and 'sk-madeu...keyvalue'", "'#' and '#...#'"),
        ("swordfish is wrong for postgres at localhost", "# is wrong for postgres at localhost"),
        ("x q8Zr4tY7uI0oP3aS", "x #"),
        ("{'REGION': 'far-north'} is far-north", "{'REGION': '#'} is far-north"),
        ("hello there, true, 'ab12', for staging alone, ask before use", "#, true, #, #"),
    ];
    for (text, expected) in cases {
        assert_eq!(hidden(&known, text), expected);
    }
}

#[test]
fn what_is_no_secret_stays() {
    let mut known = Known::default();
    known.add_variable("LANG", "en_US.UTF-8");
    known.add_variable("PWD", "/home/me/shop");
    known.add_variable("POSTGRES_PASSWORD", "postgres");
    known.add_variable("SSH_KEY", "/home/me/.ssh/id");
    known.add_dotenv("LANG=en_US.UTF-8\nHOST=localhost\n");
    known.add_printed("auth", "'bearer'");
    known.add_printed("authorization", "'Bearer a1b2c3d4e5f6'");
    known.add_printed("password", "'my-password-9'");
    for text in [
        "{'LANG': 'en_US.UTF-8', 'PWD': '/home/me/shop'} on localhost",
        "token='select' next_token='identifier' token=Token(kind=1, text='x1')",
        "the bearer of token_type='bearer' needs Basic authentication",
        "db/postgres.py: test_postgres_login, reset-password",
        "login(password=given); password = os.environ['X']",
        "f'mysql://{user}:{password}@{host}' at http://localhost:80/a@b",
    ] {
        assert_eq!(hidden(&known, text), text);
    }
}

#[test]
fn json_keeps_its_order_and_its_patch() {
    #[derive(serde::Serialize)]
    struct Reply<'a> {
        text: &'a str,
        patch: serde_json::Value,
        after: [&'a str; 1],
    }
    let text = "x\": [password='a\"]1'";
    let json = super::to_json(&Reply { text, patch: serde_json::json!({"text": [text]}), after: [text] }).unwrap();
    let exact = r#""x\": [password='a\"]1'""#;
    let hidden = r#""x\": [password='<hidden>'""#;
    assert_eq!(json, format!(r#"{{"text":{hidden},"patch":{{"text":[{exact}]}},"after":[{hidden}]}}"#));
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_known_value_never_survives_and_lines_stay(
        secret in "[a-zé]{3,9}[0-9][A-Z0-9!]{4,9}", before in "(\\PC|password='|\n){0,12}", after in "(\\PC|://a:|\n){0,12}",
    ) {
        let mut known = Known::default();
        known.add(&secret);
        let text = [&*before, &secret, &after].concat();
        let hidden = hidden(&known, &text);
        prop_assert!(!hidden.contains(&secret));
        prop_assert_eq!(hidden.matches('\n').count(), text.matches('\n').count());
    }
}
