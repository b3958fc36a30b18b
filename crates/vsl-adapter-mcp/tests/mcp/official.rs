//! The official Rust SDK on both sides of the proxy, in both eras and over both transports.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientConfig, ElicitRequestParams,
    ElicitResult, ElicitationAction, InputRequiredResult, ListToolsResult, PaginatedRequestParams,
    ProtocolVersion, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt as _, RequestContext};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ClientHandler, ErrorData, RoleClient, RoleServer, ServerHandler, ServiceExt as _};
use serde_json::{from_value, json};
use tokio::sync::mpsc;
use vsl_adapter_mcp::{Server, list_tools};

use crate::office::{ONE_PAYMENT, Office};
use crate::rig::*;
use crate::waiting::{ASK, PAGE};
use crate::web::host;

/// Keeps the names of the tools that it ran. In the new era it takes two rounds for each.
#[derive(Clone, Default)]
struct Till(Arc<Mutex<Vec<String>>>);

impl Till {
    fn tools() -> Vec<Tool> {
        let mut tools = tools();
        tools[0]["inputSchema"]["properties"]["note"]["x-mcp-header"] = json!("Note");
        from_value(tools).unwrap()
    }

    async fn serve_over(self, transport: &str, office: &Office) -> Server {
        if transport == "stdio" {
            let folder = office.folder.path().to_owned();
            let server = puppet(&folder);
            tokio::spawn(async move {
                let Peer { reader, writer } = strings(&folder).await;
                self.serve((reader, writer)).await.unwrap().waiting().await
            });
            return server;
        }
        let config = StreamableHttpServerConfig::default().with_json_response(transport == "json");
        let sessions = Arc::new(LocalSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(self.clone()), sessions, config);
        let url = host(axum::Router::new().fallback_service(service)).await;
        Server::http(&url, [("X-Team", "shop")]).unwrap()
    }
}

impl ServerHandler for Till {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        Self::tools().into_iter().find(|tool| tool.name == name)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(Self::tools()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let is_new_era = context.meta.protocol_version() == Some(ProtocolVersion::V_2026_07_28);
        if is_new_era && call.request_state.is_none() {
            let pause = InputRequiredResult::from_request_state("half-way");
            return Ok(CallToolResponse::InputRequired(pause));
        }
        self.0.lock().unwrap().push(call.name.into());
        Ok(CallToolResult::structured(json!({ "paid": true })).into())
    }
}

const TRANSPORTS: [&str; 3] = ["stdio", "json", "events"];

fn eras() -> [ClientLifecycleMode; 2] {
    let new_era = ClientLifecycleMode::Discover {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
    };
    [ClientLifecycleMode::Initialize, new_era]
}

#[tokio::test]
async fn one_payment_runs_and_the_next_is_denied() {
    for era in eras() {
        for transport in TRANSPORTS {
            let (office, till) = (Office::new(ONE_PAYMENT), Till::default());
            let server = till.clone().serve_over(transport, &office).await;
            let (Peer { reader, writer }, mut running) = start(office.proxy(), server);
            let client = ().serve_with_lifecycle((reader, writer), era.clone());
            let client = soon(client).await.unwrap();
            let pay = json!({ "name": "pay", "arguments": { "amount": 5, "note": " é" } });
            let pay = || soon(client.call_tool(from_value(pay.clone()).unwrap()));

            let paid = pay().await.unwrap();
            assert_eq!(paid.structured_content, Some(json!({ "paid": true })));
            assert_eq!(pay().await.unwrap().is_error, Some(true));
            assert_eq!(
                soon(client.list_all_tools()).await.unwrap(),
                Till::tools()[..2]
            );
            client.cancel().await.unwrap();
            running.ended().await.unwrap();

            assert_eq!(*till.0.lock().unwrap(), ["pay"], "{era:?} over {transport}");
            assert_eq!(office.record(), ["allow", "success", "one-payment"]);
            assert_eq!(running.warnings(), [""; 0]);
            office.assert_passes_audit();
        }
    }
}

#[tokio::test]
async fn its_tools_can_be_listed() {
    for transport in TRANSPORTS {
        let office = Office::new("");
        let server = Till::default().serve_over(transport, &office).await;
        let listing = tokio::task::spawn_blocking(|| list_tools(server));
        let tools = soon(listing).await.unwrap().unwrap();
        let names: Vec<_> = tools.iter().map(vsl_adapter_mcp::Tool::name).collect();
        assert_eq!(names, ["pay", "look", "erase"]);
    }
}

/// Accepts each link, and passes it to the test.
struct Opener(mpsc::UnboundedSender<String>);

impl ClientHandler for Opener {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.capabilities = from_value(json!({ "elicitation": { "url": {} } })).unwrap();
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        self.0
            .send(json!(request)["url"].as_str().unwrap().to_owned())
            .unwrap();
        Ok(ElicitResult::new(ElicitationAction::Accept))
    }
}

#[tokio::test]
async fn a_held_call_offers_its_link_and_runs_once_when_it_is_approved() {
    for era in eras() {
        let (office, till) = (Office::new(ASK), Till::default());
        let server = till.clone().serve_over("stdio", &office).await;
        let proxy = office.proxy().with_wait(Duration::from_hours(1));
        let (Peer { reader, writer }, running) =
            start(proxy.with_page(PAGE.parse().unwrap()), server);
        let (opened, mut links) = mpsc::unbounded_channel();
        let client = Opener(opened).serve_with_lifecycle((reader, writer), era.clone());
        let client = soon(client).await.unwrap();
        let pay = from_value(json!({ "name": "pay", "arguments": { "amount": 5 } })).unwrap();
        let person = async {
            assert!(links.recv().await.unwrap().starts_with(PAGE));
            tokio::time::sleep(Duration::from_millis(300)).await;
            assert!(till.0.lock().unwrap().is_empty());
            office.approve_the_request();
        };
        let (paid, ()) = soon(async { tokio::join!(client.call_tool(pay), person) }).await;
        assert_eq!(
            paid.unwrap().structured_content,
            Some(json!({ "paid": true }))
        );
        assert_eq!(*till.0.lock().unwrap(), ["pay"], "{era:?}");
        assert!(links.is_empty() && running.warnings().is_empty());
    }
}
