//! `aprt mcp`: the front end for agents. It speaks the Model Context Protocol on standard input and output.

mod pages;
mod replies;
mod service;
mod tools;
mod values;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value as Json, json};
use tokio::sync::Mutex;
use tokio::sync::mpsc::unbounded_channel;

use self::service::Service;
use crate::config::Options;
use crate::error::{OrRefuse, Refusal};
use crate::repo::Project;
use crate::{runtime, secrets};

const INSTRUCTIONS: &str = "A debugger for this project's failing tests. When a test fails, call `explain` before you \
    add print statements: it returns the values recorded in the failing run. `call` and `origin` go deeper. When you have a fix, call `check`. \
    Tests run in a scratch copy, and no tool changes the project's files.";

/// Until the client hangs up. `flags` are those of the command line.
pub fn serve(project: Project, flags: Options) -> Result<()> {
    let server = Server(Mutex::new(Service::new(project, flags)));
    let serving = async {
        match server.serve(rmcp::transport::stdio()).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            started => {
                let running = started.or_refuse("no MCP client began a session", "have your agent start `aprt mcp`")?;
                Ok(running.waiting().await.map(drop)?)
            }
        }
    };
    runtime::block_on(async {
        tokio::select! { () = runtime::interrupted() => Ok(()), served = serving => served }
    })
}

/// Calls take turns, since they share the scratch copy.
struct Server(Mutex<Service>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("aprt", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(call) = tools::parse(&request.name, request.arguments.unwrap_or_default()) else {
            return Err(ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None));
        };
        let (progress, mut stages) = unbounded_channel::<String>();
        let mut count = 0.0;
        // Dropping this ends its work.
        let answer = async { self.0.lock().await.answer(&request.name, call?, progress).await };
        let mut answer = std::pin::pin!(answer);
        let answer = loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
                Some(stage) = stages.recv() => if let Some(token) = context.meta.get_progress_token() {
                    count += 1.0;
                    let _ = context.peer.notify_progress(ProgressNotificationParam::new(token, count).with_message(secrets::hide(&stage))).await;
                },
                answer = &mut answer => break answer,
            }
        };
        Ok(CallToolResponse::from(result(answer)))
    }
}

/// The one way by which an answer leaves.
fn result(answer: Result<Json>) -> CallToolResult {
    let wrap = if answer.is_ok() { CallToolResult::structured } else { CallToolResult::structured_error };
    let reply = answer.unwrap_or_else(|error| {
        let Refusal { cause, hint } = Refusal::from(&error);
        json!({"status": "error", "error": crate::code::cut_middle(&cause, 3_000), "hint": hint})
    });
    wrap(secrets::hide_json(&reply))
}
