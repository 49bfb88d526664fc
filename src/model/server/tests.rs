use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use proptest::prelude::*;
use serde_json::json;

use super::api::*;
use super::client::Client;
use super::lanes::Lanes;
use super::*;
use crate::model::text::Piece;
use crate::session::token::text_of;
use crate::session::{Prompt, Tokens};
use crate::world::{Model, ModelError, Reply};
use serde_json::Value as Json;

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
    Prompt { earlier: Vec::new(), system: "Answer.".into(), user: user.into(), opening: String::new() }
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

#[test]
fn vllm_weighs_from_its_cache_and_each_token_once() {
    // Tokens are bytes, and a digit's logarithm is minus its value.
    let (url, bodies) = mock(json!([{"id": "big", "owned_by": "vllm"}]), |path, body| match path {
        "/tokenize" => json!({"tokens": body["prompt"].as_str().unwrap_or("chat").as_bytes()}),
        _ => {
            let digit = body["allowed_token_ids"][0].as_i64().unwrap() - i64::from(b'0');
            json!({"choices": [{"logprobs": {"token_logprobs": [-digit]}}]})
        }
    });
    let prompt = Prompt { opening: "x = ".into(), ..asking("Which?") };
    let weights = connect(&url, None, Arc::default()).unwrap().model.weigh(&prompt, &["123", "124", "12", "9"]);
    assert_eq!(weights.unwrap(), [-6.0, -7.0, -3.0, -9.0]);
    let bodies = bodies.lock();
    let forced = bodies.iter().filter(|body| body["max_tokens"] == 1 && body["prompt_logprobs"].is_null());
    let mut prompts: Vec<Vec<u8>> =
        forced.map(|body| serde_json::from_value(body["prompt"].clone()).unwrap()).collect();
    prompts.sort();
    assert_eq!(
        prompts,
        ["chatx = ", "chatx = ", "chatx = 1", "chatx = 12", "chatx = 12"].map(|text| text.as_bytes().to_vec())
    );
}

#[test]
fn a_full_cache_is_no_failure_and_is_not_tried_again() {
    let full = json!({"error": {"code": 500, "message": "Context size has been exceeded.", "type": "server_error"}});
    let mut replies = [web::reply(500, full), web::reply(200, "{}")].into_iter();
    let client = Client::new(&web::serve(move |_| replies.next().unwrap()), Arc::default()).unwrap();
    assert!(matches!(client.infer("/completion", &json!({})), Err(ModelError::TooLong(_))));
}

#[test]
fn requests_that_fit_only_alone_are_sent_alone() {
    let lanes = Lanes::new(Arc::default());
    let prompt = asking("Which?");
    let items = Vec::from_iter(0..40usize);
    let sent = AtomicUsize::new(0);
    let flying = AtomicUsize::new(0);
    let request = |item: &usize| {
        let crowded = flying.fetch_add(1, Ordering::SeqCst) > 0;
        let first = sent.fetch_add(1, Ordering::SeqCst) < 16;
        std::thread::sleep(std::time::Duration::from_millis(2));
        flying.fetch_sub(1, Ordering::SeqCst);
        if first || crowded { Err(ModelError::too_long(2, 1)) } else { Ok(*item) }
    };
    for _ in 0..2 {
        assert_eq!(lanes.each(&prompt, &items, request).unwrap(), items);
    }
    assert_eq!(sent.load(Ordering::SeqCst), 16 + 2 * items.len());
    let never: Reply<Vec<()>> = lanes.each(&asking(""), &items, |_| Err(ModelError::too_long(2, 1)));
    assert!(matches!(never, Err(ModelError::TooLong(_))));
}

#[test]
#[ignore = "needs llama-server"]
fn a_real_router_serves_the_named_model_from_a_cache_with_room_for_one_prompt() {
    let folder = tempfile::tempdir().unwrap();
    let url = web::closed();
    let mut command = Command::new("llama-server");
    for family in ["llama3", "qwen3"] {
        let model = format!("{}/tests/fixtures/families/{family}/model.gguf", env!("CARGO_MANIFEST_DIR"));
        std::fs::copy(model, folder.path().join(format!("{family}.gguf"))).unwrap();
    }
    command.args(["-c", "512", "-t", "1", "--host", "127.0.0.1", "--port", url.rsplit(':').next().unwrap()]);
    command.arg("--models-dir").arg(folder.path()).env("LLAMA_CACHE", folder.path().join("cache"));
    let _server = web::Server::start(command, &url, "/health");
    let mut loaded = connect(&url, Some("qwen3"), Arc::default()).unwrap();
    assert_eq!(loaded.info.name, "qwen3");

    // Each digit is a token.
    let answers = ["1", "2", "3", "4", "5", "6"].map(|digit| digit.repeat(40));
    let answers = answers.each_ref().map(String::as_str);
    let weights = loaded.model.weigh(&asking(&"7".repeat(300)), &answers).unwrap();
    assert!(weights.len() == answers.len() && weights.iter().all(|&weight| weight < 0.0), "{weights:?}");
    assert!(matches!(loaded.model.weigh(&asking(&"7".repeat(600)), &answers), Err(ModelError::TooLong(_))));
    assert_eq!(connect(&url, None, Arc::default()).unwrap().info.name, "qwen3");
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn alignment_gives_the_text_whatever_the_server_says(text in "[ab é\n]{0,20}", said in prop::collection::vec("[ab é\n]{0,3}", 0..12)) {
        assert_eq!(text_of(&align(&text, said.iter().map(|text| position(text)).collect())), text);
    }
}

#[test]
fn ollama_gets_code_to_its_cloud_only_when_that_is_named_and_says_so() {
    let listing = json!([{"id": "far:latest"}, {"id": "vectors:latest"}, {"id": "near:latest"}]);
    let (url, _) = mock(listing, |path, body| match path {
        "/api/version" => json!({"version": "0.30.9"}),
        "/api/tags" => json!({"models": [
            {"name": "far:latest", "remote_host": "https://cloud.example:443"},
            {"name": "near:latest", "details": {"parameter_size": "14.8B"}},
        ]}),
        _ => json!({"capabilities": [if body["model"] == "vectors:latest" { "embedding" } else { "completion" }]}),
    });
    let near = connect(&url, None, Arc::default()).unwrap().info;
    assert_eq!((&*near.name, near.remote, near.billions), ("near:latest", None, Some(14.8)));
    let far = connect(&url, Some("far"), Arc::default()).unwrap();
    assert!(far.info.chat_only && far.notes == ["your code is sent to cloud.example:443"]);
}

/// A chat API at a path of its own, which answers in turn with these; and the requests that it got.
fn chat(mut replies: Vec<web::Response>) -> (Box<dyn Model + Send>, Arc<Mutex<Vec<Json>>>) {
    let bodies = Arc::<Mutex<Vec<Json>>>::default();
    let seen = bodies.clone();
    let url = web::serve(move |request| match &*request.path {
        "/api/v4/models" => web::reply(200, json!({"data": [{"id": "text-embedder"}, {"id": "large"}]})),
        "/api/v4/chat/completions" => {
            seen.lock().push(serde_json::from_slice(&request.body).unwrap());
            replies.remove(0)
        }
        _ => web::reply(404, ""),
    });
    (connect(&format!("{url}/api/v4/"), None, Arc::default()).unwrap().model, bodies)
}

fn events(chunks: &[Json]) -> web::Response {
    let lines = chunks.iter().map(|chunk| format!("data: {chunk}\r\n\r\n"));
    web::reply(200, format!(": waiting\n\n{}data: [DONE]\n\n", String::from_iter(lines)))
}

fn refusal(status: u16, message: &str) -> web::Response {
    web::reply(status, json!({"error": {"message": message}}))
}

#[test]
fn a_streamed_reply_keeps_its_probabilities_and_loses_its_thoughts() {
    let entry = json!({"token": "fix", "logprob": -1, "top_logprobs": [{"token": "fix", "logprob": -1}]});
    let (mut model, _) = chat(vec![
        events(&[
            json!({"choices": [{"delta": {"reasoning_content": "hm"}, "logprobs": {"content": [{"token": "hm"}]}}]}),
            json!({"choices": [{"delta": {"content": "fix"}, "logprobs": {"content": [entry]}, "finish_reason": "stop"}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}),
        ]),
        web::reply(200, json!({"choices": [{"message": {"content": "<think>a</think>b"}, "finish_reason": "length"}]})),
        events(&[json!({"choices": [{"delta": {"content": "a"}}]}), json!({"error": {"message": "overloaded"}})]),
    ]);
    let answer = model.answer(&asking("?"), 9, None).unwrap();
    assert_eq!((text_of(&answer.tokens), answer.tokens[0].p, answer.is_cut), ("fix".into(), (-1f32).exp(), false));
    assert_eq!(model.take_tokens(), Tokens { read: 7, written: 2 });
    let answer = model.answer(&asking("?"), 9, None).unwrap();
    assert_eq!((text_of(&answer.tokens), answer.is_cut), ("b".into(), true));
    assert!(model.answer(&asking("?"), 9, None).err().unwrap().to_string().contains("overloaded"));
}

#[test]
fn what_a_server_refuses_is_left_out_and_its_wait_is_kept() {
    let done = || events(&[json!({"choices": [{"delta": {"content": "a"}, "finish_reason": "stop"}]})]);
    let (mut model, bodies) = chat(vec![
        refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        refusal(403, "You are not allowed to request logprobs from this model"),
        refusal(400, "Only user and assistant roles are supported"),
        refusal(422, "Extra inputs are not permitted"),
        web::Response { header: Some("Retry-After: 1".into()), ..refusal(429, "slow down") },
        done(),
        refusal(400, "This model's maximum context length is 8 tokens"),
        web::Response { header: Some("Retry-After: 3600".into()), ..refusal(429, "no more today") },
        refusal(401, "no"),
    ]);
    let start = std::time::Instant::now();
    assert_eq!(text_of(&model.answer(&asking("?"), 9, None).unwrap().tokens), "a");
    assert!(start.elapsed().as_secs() >= 1);
    let messages = json!([{"role": "user", "content": "Answer.\n\n?"}]);
    assert_eq!(
        bodies.lock()[5],
        json!({"model": "large", "messages": messages, "stream": true, "max_completion_tokens": 9})
    );
    assert!(matches!(model.answer(&asking("?"), 9, None), Err(ModelError::TooLong(_))));
    for said in ["no more today", "401"] {
        assert!(model.answer(&asking("?"), 9, None).err().unwrap().to_string().contains(said));
    }
}
