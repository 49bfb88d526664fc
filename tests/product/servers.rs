//! `--server`. The tests of real servers need their programs, so `.ci/run` installs those and
//! runs the ignored tests too.

use std::process::Command;

use serde_json::{Value as Json, json};

use crate::http::{self, Server, reply};
use crate::project::{BUGGY, Project, files_in};

/// Written from vLLM's source. Its tokens are characters, and it prefers `+` to `-`.
pub fn vllm(path: &str, request: &Json) -> Json {
    let ids = |text: &str| text.chars().map(u32::from).collect::<Vec<_>>();
    let entry =
        |letter: char, p: f64| (u32::from(letter).to_string(), json!({"logprob": p.ln(), "decoded_token": letter}));
    let prompt = request["prompt"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|id| char::from_u32(id.as_u64().unwrap() as u32).unwrap());
    match path {
        "/v1/models" => json!({"data": [{"id": "big-7b", "owned_by": "vllm", "max_model_len": 32768}]}),
        "/tokenize" => json!({"tokens": ids(request["prompt"].as_str().unwrap_or(&request["messages"].to_string()))}),
        _ if request["prompt_logprobs"].is_number() => {
            let top = |letter| {
                if letter == '-' {
                    Json::from_iter([entry('+', 0.9), entry('-', 0.1)])
                } else {
                    Json::from_iter([entry(letter, 1.0)])
                }
            };
            let entries: Vec<Json> = [Json::Null].into_iter().chain(prompt.skip(1).map(top)).collect();
            json!({"choices": [{"prompt_logprobs": entries}]})
        }
        _ if request["allowed_token_ids"].is_array() => {
            let p: f64 = if request["allowed_token_ids"][0] == u32::from('-') { 0.1 } else { 1.0 };
            json!({"choices": [{"logprobs": {"token_logprobs": [p.ln()]}}]})
        }
        _ => {
            let logprobs = json!({"tokens": [" b", "\n", "<|im_end|>"], "token_logprobs": [-0.1, -0.1, 0], "top_logprobs": [{" b": -0.1}, {"\n": -0.1}, {}]});
            json!({"choices": [{"text": " b\n", "finish_reason": "stop", "logprobs": logprobs}]})
        }
    }
}

#[test]
fn vllm_with_a_key_and_retries() {
    let mut requests = 0;
    let url = http::serve(move |request| {
        requests += 1;
        match request.head.contains("authorization: bearer sesame") {
            false => reply(401, ""),
            true if requests == 3 || requests == 6 => reply(503, "busy"),
            true => reply(200, vllm(&request.path, &serde_json::from_slice(&request.body).unwrap_or_default())),
        }
    });
    let mut project = Project::red();
    project.run(&format!("fix --server {url}")).refuses("401", "APRT_API_KEY");
    project.env.push(("APRT_API_KEY", "sesame".into()));
    assert!(project.run(&format!("fix --server {url}/v1/")).expect(0).out.contains("+    return a + b"));
    assert!(
        files_in(&project.home)
            .iter()
            .all(|file| !String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("sesame"))
    );
    project.run(&format!("fix --server {url} --model other")).refuses("has no model other", "big");
}

#[test]
fn what_is_not_a_server_is_refused() {
    let project = Project::red();
    project.run(&format!("fix --server {}", http::closed())).refuses("cannot reach", "running");
    project.run(&format!("fix --server {}", http::serve(|_| reply(200, "<html>")))).refuses("not JSON", "URL");
    project.run("fix --server localhost").refuses("not a URL", "http://");
}

/// SmolLM2-135M as the servers can load it; `.ci/run` makes the file.
fn served_model() -> String {
    std::env::var("APRT_TEST_GGUF").expect("APRT_TEST_GGUF names a GGUF file")
}

fn llama_server(more: &[&str]) -> (String, Server) {
    let (url, mut command) = (http::closed(), Command::new("llama-server"));
    command.args([
        "-m",
        &served_model(),
        "-c",
        "4096",
        "--host",
        "127.0.0.1",
        "--port",
        url.rsplit(':').next().unwrap(),
    ]);
    // Its threads spin, and would stall each other beside the other tests.
    command.args(["--threads", "1"]).args(more);
    let server = Server::start(command, &url, "/health");
    (url, server)
}

/// The events of a run that have this name.
fn events(project: &Project, words: &str, name: &str) -> Vec<Json> {
    let run = project.run(&format!("{words} --events"));
    assert!(matches!(run.code, Some(0 | 1)), "{}", run.err);
    let all = run.out.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    all.filter(|event| event["event"] == name).collect()
}

#[test]
#[ignore = "needs llama-server"]
fn a_llama_server_that_speculates_gives_no_false_certainty() {
    let (url, _server) =
        llama_server(&["-md", &served_model(), "--spec-type", "draft-simple", "--spec-draft-p-min", "0"]);
    let read = events(&Project::red(), &format!("fix --method branch --budget 1 --server {url}"), "read");
    let tokens = read[0]["tokens"].as_array().unwrap();
    let certain =
        tokens.iter().filter(|token| token["top"] == json!([]) && token["text"].as_str().unwrap().trim() != "");
    assert!(tokens.len() > 8 && certain.count() == 0, "{tokens:?}");
}

#[test]
#[ignore = "needs llama-server"]
fn the_repair_loop_runs_on_a_real_chat_api_and_in_process() {
    let (url, _server) = llama_server(&[]);
    let project = Project::red();
    for model in [format!("--server {url} --token-limit 1"), "--time-limit 20".into()] {
        let replies = events(&project, &format!("fix --method loop {model}"), "replied");
        assert!(replies[0]["text"].as_str().unwrap().contains("add"), "{replies:?}");
    }
}

#[test]
#[ignore = "needs llama-server"]
fn llama_server_scores_and_branches() {
    let (url, _server) = llama_server(&[]);
    let project = Project::red();
    // A character in several tokens, and a special token, would each abort the server if forced.
    project.write("calc.py", &BUGGY.replace("    return a - b", "    # 🦀 <|im_end|>\n    return a - b"));
    let run = project.run(&format!("fix --method branch --server {url}")).expect(0);
    assert!(run.out.contains("+    return a + b") && run.err.contains("on llama.cpp"), "{}", run.err);
    assert!(
        project.run(&format!("fix --method dqure --budget 2 --json --server {url}")).json()["questions"][0]["text"]
            .is_string()
    );
}

#[test]
#[ignore = "needs ollama"]
fn ollama_rewrites_and_says_what_is_off() {
    let (url, project) = (http::closed(), Project::red());
    let ollama = |words: &[&str]| {
        let mut command = Command::new("ollama");
        command
            .args(words)
            .current_dir(&project.home)
            .env("HOME", &project.home)
            .env("OLLAMA_HOST", &url)
            .env("OLLAMA_NO_CLOUD", "1");
        command
    };
    let _server = Server::start(ollama(&["serve"]), &url, "/api/version");
    std::fs::write(project.home.join("Modelfile"), format!("FROM {}", served_model())).unwrap();
    assert!(ollama(&["create", "small"]).output().unwrap().status.success());
    let result = project.run(&format!("fix --json --time-limit 120 --model small --server {url}")).expect(0).json();
    assert!(result["warnings"].to_string().contains("the branch method is off"), "{result}");
    assert!(result["patch"].as_str().is_some_and(|patch| patch.contains("+    return a + b")), "{result}");
}
