//! `Model` on a server: whole replies from any chat API, and all the rest from llama.cpp, vLLM, or Ollama as far
//! as its API allows.

mod api;
mod chat;
mod client;
mod connect;
mod lanes;
mod llama_cpp;
mod ollama;
mod redacted;
mod remote;
#[cfg(test)]
mod tests;
mod vllm;

#[cfg(any(test, fuzzing))]
pub use self::chat::fuzz;
pub use self::connect::connect;
