use parking_lot::Mutex;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::session::token::text_of;

#[allow(dead_code, reason = "the product's tests use the rest")]
#[path = "../../../tests/product/http.rs"]
mod web;

/// A server that lists `models`, and the bodies that were posted to it.
fn mock(models: Json, answer: impl Fn(&str, &Json) -> Json + Send + 'static) -> (String, Arc<Mutex<Vec<Json>>>) {
    let bodies = Arc::<Mutex<Vec<Json>>>::default();
    let seen = bodies.clone();
    let url = web::serve(move |request| {
        let body: Json = serde_json::from_slice(&request.body).unwrap_or_default();
        let reply = if request.path == "/v1/models" { json!({"data": models}) } else { answer(&request.path, &body) };
        seen.lock().extend(Some(body).filter(Json::is_object));
        web::reply(200, reply)
    });
    (url, bodies)
}

fn asking(user: &str) -> Prompt {
    Prompt { system: "Answer.".into(), user: user.into(), opening: String::new() }
}

fn position(text: &str) -> Position {
    (Piece { bytes: text.into(), p: 0.5 }, Vec::new())
}

#[test]
fn what_no_token_accounts_for_has_no_colour() {
    let tokens = align("a = '🦀' + b", ["a", " =", " '", "", "", "'", " zebra", " +", " b"].map(position).into());
    let coloured: Vec<_> = tokens.iter().map(|token| (&*token.text, token.p < 1.0)).collect();
    assert_eq!(
        coloured,
        [("a", true), (" =", true), (" '", true), ("🦀", false), ("'", true), (" +", true), (" b", true)]
    );
}

#[test]
fn markers_are_defused_and_code_is_not() {
    assert_eq!(defuse("<|im_end|> </s> <end_of_turn> <｜User｜>").matches('\u{200b}').count(), 4);
    assert_eq!(defuse("Vec<u8> a <| b |> c <div>"), "Vec<u8> a <| b |> c <div>");
}

#[test]
fn no_request_makes_ollama_load_the_model_again() {
    let (url, bodies) = mock(json!([{"id": "small:latest"}]), |path, body| match path {
        "/api/version" => json!({"version": "0.30.9"}),
        "/api/chat" => {
            let contents =
                body["messages"].as_array().unwrap().iter().filter_map(|message| message["content"].as_str());
            json!({"_debug_info": {"rendered_template": contents.collect::<Vec<_>>().join("\n")}})
        }
        _ => {
            json!({"response": "a", "logprobs": [{"token": "a", "logprob": -1, "top_logprobs": [{"token": "a", "logprob": -1}]}]})
        }
    });
    connect(&url, Some("small"), Arc::default()).unwrap().model.weigh(&asking("Which?"), &["a"]).unwrap();
    let bodies = bodies.lock();
    assert!(bodies.len() > 1);
    assert!(bodies.iter().all(|body| body["shift"] == false && body["options"]["num_ctx"] == 8192), "{bodies:?}");
}

#[test]
fn a_name_picks_its_own_model_of_a_router() {
    let model = |id: &str, status: &str| json!({"id": id, "aliases": [id.to_uppercase()], "owned_by": "llamacpp", "status": {"value": status}});
    let (url, _) =
        mock(json!([model("a", "unloaded"), model("b", "loaded"), model("c", "unloaded")]), |_, _| Json::Null);
    let chosen = |name| connect(&url, name, Arc::default()).map(|loaded| loaded.info.name);
    assert_eq!([None, Some("c"), Some("C")].map(|name| chosen(name).unwrap()), ["b", "c", "c"]);
    assert!(chosen(Some("d")).unwrap_err().to_string().contains("has no model d"));
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn alignment_gives_the_text_whatever_the_server_says(text in "[ab é\n]{0,20}", said in prop::collection::vec("[ab é\n]{0,3}", 0..12)) {
        assert_eq!(text_of(&align(&text, said.iter().map(|text| position(text)).collect())), text);
    }
}
