//! Downloads, from a hub of the test's own.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::http::{self, Request, Response, redirect, reply};
use crate::project::{MODEL, Project, files_in, in_repo};

const FILE: &str = "Qwen3-4B-Q4_K_M.gguf";

fn small_model() -> Vec<u8> {
    std::fs::read(in_repo("tests/fixtures/families/qwen3/model.gguf")).unwrap()
}

/// What the hub answers about a repository that has these files. `size` is claimed for each.
fn repository(request: &Request, files: &[(&str, &[u8])], size: Option<u64>) -> Response {
    if let Some((_, name)) = request.path.split_once("/resolve/abc/") {
        let (_, content) = files.iter().find(|(known, _)| *known == name).unwrap();
        let range = request.head.lines().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
        let Some((from, to)) = range else { return Response { body: content.to_vec(), ..reply(200, "") } };
        let end = to.parse().map_or(content.len(), |last: usize| content.len().min(last + 1));
        Response { body: content[from.parse::<usize>().unwrap()..end].to_vec(), ..reply(206, "") }
    } else if request.path.ends_with("/tree/main") {
        let node = |(name, content): &(&str, &[u8])| {
            let (size, hash) = (size.unwrap_or(content.len() as u64), format!("{:x}", Sha256::digest(content)));
            json!({"type": "file", "path": name, "size": size, "lfs": {"oid": hash}})
        };
        reply(200, json!(files.iter().map(node).collect::<Vec<_>>()))
    } else {
        reply(200, json!({"sha": "abc", "tags": ["license:mit"]}))
    }
}

/// A request for a file through to its end.
fn is_download(request: &Request) -> bool {
    request.path.contains("/resolve/")
        && request.head.lines().all(|line| !line.starts_with("range:") || line.ends_with('-'))
}

/// With a token, and a cache of its own.
fn client_of(url: String) -> Project {
    let mut project = Project::new(&[]);
    project.env.extend([
        ("HF_HOME", project.home.join("hf").display().to_string()),
        ("HF_HUB_CACHE", String::new()),
        ("HF_ENDPOINT", url),
        ("HF_TOKEN", "secret".into()),
    ]);
    project
}

/// Serves one small file as Qwen3-4B and refuses every other model. `spoil` may change a download.
fn hub(size: Option<u64>, mut spoil: impl FnMut(&mut Response) + Send + 'static) -> (Project, Arc<Mutex<Vec<String>>>) {
    let (content, heads) = (small_model(), Arc::<Mutex<Vec<String>>>::default());
    let seen = heads.clone();
    let url = http::serve(move |request| {
        if !request.path.contains("Qwen/Qwen3-4B-GGUF") {
            return reply(403, "");
        }
        let mut response = repository(&request, &[(FILE, &content[..])], size);
        if is_download(&request) {
            spoil(&mut response);
            seen.lock().unwrap().push(request.head);
        }
        response
    });
    (client_of(url), heads)
}

#[test]
fn a_refused_default_gives_way_and_a_broken_download_resumes() {
    let mut first = true;
    let (mut project, heads) = hub(None, move |response| response.cut = std::mem::take(&mut first).then_some(50_000));
    project.run("models pull").refuses("licence mit", "--yes");
    assert!(heads.lock().unwrap().is_empty());
    let run = project.run("models pull --yes").expect(0);
    assert!(
        run.err.contains("does not serve Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF")
            && run.out.starts_with("qwen3-4b is ready"),
        "{}",
        run.err
    );
    let heads = heads.lock().unwrap().clone();
    assert!(
        heads.len() == 2 && heads[1].contains("range: bytes=50000-") && heads[1].contains("bearer secret"),
        "{heads:?}"
    );

    project.env.push(("HF_ENDPOINT", http::closed()));
    assert!(project.run("doctor").out.contains("✓ model    qwen3-4b"));
    let theirs = project.home.join("hf/hub/models--Qwen--Qwen3-4B-GGUF/blobs/theirs");
    std::fs::write(&theirs, "another tool's download").unwrap();
    project.run("models remove qwen3-4b").expect(0);
    assert_eq!(files_in(theirs.parent().unwrap()), [theirs]);
}

#[test]
fn the_publishers_gguf_is_taken_in_place_of_a_checkpoint_if_the_hub_serves_it() {
    let client = |has_gguf: bool| {
        let (gguf, config) =
            (small_model(), std::fs::read(in_repo("tests/fixtures/families/qwen3/config.json")).unwrap());
        client_of(http::serve(move |request| match request.path.contains("-GGUF") {
            true if has_gguf => repository(&request, &[("smollm2-1.7b-instruct-q4_k_m.gguf", &gguf[..])], None),
            true => reply(404, ""),
            false => {
                let files = [("config.json", &config[..]), ("tokenizer.json", b"{}"), ("model.safetensors", b"")];
                repository(&request, &files, None)
            }
        }))
    };
    client(false).run("models pull smollm2-1.7b").refuses("download HuggingFaceTB/SmolLM2-1.7B-Instruct (", "--yes");

    let mut project = client(true);
    let run = project.run("models pull smollm2-1.7b --yes").expect(0);
    assert!(run.err.contains("SmolLM2-1.7B-Instruct-GGUF") && !run.err.contains("quantizing"), "{}", run.err);
    project.env.push(("HF_ENDPOINT", http::closed()));
    assert!(project.run("doctor --model smollm2-1.7b").out.contains("✓ model    smollm2-1.7b"));
    project.run("models remove smollm2-1.7b").expect(0);
    project.run("models pull smollm2-1.7b").refuses("cannot be reached", "");
}

#[test]
fn a_wrong_hash_and_a_full_disk_are_refused() {
    let (project, _) = hub(None, |response| response.body[9999] ^= 1);
    project.run("models pull qwen3-4b --yes").refuses("does not match its hash", "again");
    assert!(project.run("models list --json").json()["models"][2]["path"].is_null());

    let (project, heads) = hub(Some(1 << 47), |_| {});
    project.run("models pull qwen3-4b --yes").refuses("is free", "HF_HOME");
    project.run("models pull someone/else --yes").refuses("does not serve someone/else", "HF_TOKEN");
    assert!(heads.lock().unwrap().is_empty());
}

#[test]
fn a_model_that_cannot_run_is_refused_before_its_weights_are_asked_for() {
    let text = |text: &str| [&(text.len() as u64).to_le_bytes()[..], text.as_bytes()].concat();
    // Version 3, no tensors, and one value, which is a string.
    let counts = [&b"GGUF"[..], &3u32.to_le_bytes(), &0u64.to_le_bytes(), &1u64.to_le_bytes()].concat();
    let gguf =
        [counts, text("general.architecture"), 8u32.to_le_bytes().to_vec(), text("mamba"), vec![0; 2 << 20]].concat();
    let config = json!({"model_type": "mamba", "architectures": ["MambaForCausalLM"]}).to_string();
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let seen = asked.clone();
    let project = client_of(http::serve(move |request| {
        let files = [
            ("model.gguf", &gguf[..]),
            ("model.safetensors", &b"weights"[..]),
            ("config.json", config.as_bytes()),
            ("tokenizer.json", &b"{}"[..]),
        ];
        let response = repository(&request, &files[..if request.path.contains("partial") { 3 } else { 4 }], None);
        if let Some((_, name)) = request.path.split_once("/resolve/abc/") {
            seen.lock().unwrap().push(format!("{name} {}", is_download(&request)));
        }
        response
    }));
    // Without --yes, so the refusal also comes before the question.
    project.run("models pull someone/other").refuses("mamba", "");
    project.run("models pull someone/other/model.gguf").refuses("mamba", "");
    project.run("models pull someone/partial").refuses("it has no tokenizer.json", "aprt models list");
    assert_eq!(*asked.lock().unwrap(), ["config.json false", "model.gguf false"]);
}

#[test]
fn a_gated_model_is_refused_before_the_question() {
    let project = client_of(http::serve(|request| {
        if request.path.contains("/resolve/") {
            reply(403, "")
        } else {
            repository(&request, &[(FILE, &b""[..])], None)
        }
    }));
    project.run("models pull someone/gated").refuses("403", "licence accepted");
}

#[test]
fn a_stale_token_is_named_and_does_not_stop_a_public_model() {
    let content = small_model();
    let mut project = client_of(http::serve(move |request| {
        if request.head.contains("authorization:") || request.path.contains("private") {
            return reply(401, "");
        }
        repository(&request, &[(FILE, &content[..])], None)
    }));
    project.run("models pull someone/private --yes").refuses("401", "a new token in HF_TOKEN");
    let stored = project.home.join("stored").display().to_string();
    std::fs::write(&stored, "stale\n").unwrap();
    project.env.extend([("HF_TOKEN", String::new()), ("HF_TOKEN_PATH", stored.clone())]);
    let run = project.run("models pull someone/public --yes").expect(0);
    assert_eq!(run.err.matches(&format!("rejects the token in {stored}")).count(), 1, "{}", run.err);
    project.env.push(("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1".into()));
    assert!(!project.run("models pull someone/other --yes").expect(0).err.contains("rejects"));
}

#[test]
fn the_token_follows_a_renamed_model_and_never_leaves_the_hub() {
    let serve = |request: &Request| repository(request, &[(FILE, &small_model()[..])], None);
    let storage = http::serve(
        move |request| {
            if request.head.contains("authorization:") { reply(400, "") } else { serve(&request) }
        },
    );
    let project = client_of(http::serve(move |request| match request.path.as_str() {
        path if path.contains("/old") => redirect(path.replace("/old", "/new")),
        _ if !request.head.contains("bearer secret") => reply(401, ""),
        path if path.contains("/resolve/") => redirect(storage.replace("127.0.0.1", "localhost") + path),
        _ => serve(&request),
    }));
    project.run("models pull someone/old --yes").expect(0);
}

#[test]
fn a_socks_proxy_works_and_gives_way_to_that_of_the_scheme() {
    let (mut project, _) = hub(None, |_| {});
    let proxy = http::proxy(&project.env.iter().find(|(name, _)| *name == "HF_ENDPOINT").unwrap().1);
    project.env.extend(["http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"].map(|name| (name, String::new())));
    project.env.extend([("HF_ENDPOINT", "http://hub.invalid".into()), ("all_proxy", format!("socks5h://{proxy}"))]);
    project.run("models pull qwen3-4b").refuses("licence mit", "--yes");
    project.env.extend([("all_proxy", http::closed().replace("http", "socks5h")), ("http_proxy", proxy)]);
    project.run("models pull qwen3-4b --yes").expect(0);
}

#[test]
fn a_folder_and_a_nameless_blob_work_by_path() {
    let (project, _) = hub(None, |_| {});
    let folder = in_repo("tests/fixtures/families/qwen2");
    std::fs::copy(in_repo("tests/fixtures/families/gemma/model.gguf"), project.root.join("sha256-0123")).unwrap();
    assert!(project.run(&format!("models pull {}", folder.display())).expect(0).err.contains("quantizing"));
    for model in [folder.to_str().unwrap(), "sha256-0123"] {
        assert!(project.run(&format!("doctor --model {model}")).out.contains("✓ model"));
    }
}

/// How fast it is, is for the benchmarks. But each figure must be what its name says: the rates,
/// times the tokens behind them, come to no more time than the run took, and memory holds the model.
#[test]
fn bench_prints_figures_that_add_up() {
    let (project, start) = (Project::red(), std::time::Instant::now());
    let figures = project.run("models bench --json").expect(0).json();
    let (whole, figure) = (start.elapsed().as_secs_f64(), |key: &str| figures[key].as_f64().expect(key));
    let tokens =
        [("prefill_512", 512), ("score_128_of_512", 512), ("decode_x1", 24), ("decode_x9", 216), ("decode_x16", 384)];
    let keys = tokens.map(|(key, _)| key).into_iter().chain([
        "prefill_2000",
        "load_s",
        "peak_rss_mb",
        "version",
        "limit_of_prefill",
        "limit_of_decode_x1",
    ]);
    assert_eq!(BTreeSet::from_iter(figures.as_object().unwrap().keys().map(String::as_str)), keys.collect());

    // A rate is the median of three runs, so two of them took at least that long.
    let medians: f64 = tokens.iter().map(|&(key, count)| f64::from(count) / figure(key)).sum();
    let least = figure("load_s") + 2.0 * medians;
    assert!(least <= whole && least > whole / 20.0, "{least} s of {whole} s: {figures}");
    let weights = std::fs::metadata(&*MODEL).unwrap().len() as f64 / 1e6;
    assert!((weights / 2.0..weights * 10.0).contains(&figure("peak_rss_mb")), "{weights} MB: {figures}");
}
