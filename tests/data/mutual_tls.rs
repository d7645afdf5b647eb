//! With `tls.client_ca`, whoever needs an API key needs a certificate too. Phones and probes need neither.

use std::{fs, path::Path, sync::Arc};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;
use stillyou::{config::Tls, server::Server};
use stillyou_client::sign;
use stillyou_proto::{
    signing::Context,
    v1::{
        admin_service_client::AdminServiceClient, session_service_client::SessionServiceClient,
        telemetry_service_client::TelemetryServiceClient, verdict_service_client::VerdictServiceClient, *,
    },
};
use tonic::{
    Code,
    transport::{Certificate, Channel, ClientTlsConfig, Identity},
};

use crate::harness::*;

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority(name: &str) -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate for loopback and then its key, in one PEM text.
fn certify(authority: &Authority) -> String {
    let (params, key) =
        (CertificateParams::new(["127.0.0.1".to_owned()]).unwrap(), KeyPair::generate().unwrap());
    params.signed_by(&key, authority).unwrap().pem() + &key.serialize_pem()
}

async fn serve(world: &World, folder: &Path, own: &str, client_ca: &str) -> anyhow::Result<Server> {
    let (own_file, ca_file) = (folder.join("server.pem"), folder.join("clients.pem"));
    fs::write(&own_file, own)?;
    fs::write(&ca_file, client_ca)?;
    let mut config = world.replica_options().config.unwrap();
    config.tls = Some(Tls { certificate: own_file.clone(), key: own_file, client_ca: Some(ca_file) });
    Server::start(&config, Arc::new(stillyou::bundle::shipped()?), world.clock.clone()).await
}

#[tokio::test]
async fn every_door_that_needs_a_key_needs_a_certificate_and_phones_need_none() {
    let (world, folder) = (World::new().await, tempfile::tempdir().unwrap());
    let (servers, retiring, clients) = (authority("servers"), authority("retiring"), authority("clients"));
    let refused = serve(&world, folder.path(), &certify(&servers), "not PEM").await.err().unwrap();
    assert!(format!("{refused:#}").contains("tls.client_ca"), "{refused:#}");
    let server =
        serve(&world, folder.path(), &certify(&servers), &(retiring.pem() + &clients.pem())).await.unwrap();
    let (ours, foreign) = (certify(&clients), certify(&servers));

    let channel = |identity: Option<&String>| {
        let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(servers.pem()));
        let tls = identity.into_iter().fold(tls, |tls, pem| tls.identity(Identity::from_pem(pem, pem)));
        Channel::from_shared(format!("https://{}", server.address))
            .unwrap()
            .tls_config(tls)
            .unwrap()
            .connect_lazy()
    };
    let keys = &world.server;
    let start = async |identity| {
        let mut backend = SessionServiceClient::with_interceptor(channel(identity), keys.backend_key.clone());
        backend.start(start_request("s", world.authenticate(PASSKEY))).await
    };
    assert_refused(start(None).await, Code::Unauthenticated, "client certificate");
    assert!(start(Some(&foreign)).await.is_err());
    let mut policy = VerdictServiceClient::with_interceptor(channel(None), keys.policy_key.clone());
    assert_refused(policy.check(check_request("s")).await, Code::Unauthenticated, "client certificate");
    let mut admin = AdminServiceClient::with_interceptor(channel(None), keys.admin_key.clone());
    assert_refused(
        admin.get_counters(GetCountersRequest {}).await,
        Code::Unauthenticated,
        "client certificate",
    );
    let keyless = VerdictServiceClient::new(channel(Some(&ours))).check(check_request("s")).await;
    assert_refused(keyless, Code::Unauthenticated, "API key");

    let (ticket, handset) = (start(Some(&ours)).await.unwrap().into_inner().ticket, Handset::new());
    let attachment = Some(sign(&handset.signer, Context::Attachment, &handset.attachment(&ticket)).unwrap());
    TelemetryServiceClient::new(channel(None)).attach(AttachRequest { attachment }).await.unwrap();

    let metrics_key = world.command(&["keys", "create", "prometheus", "--role", "metrics"]).await;
    let statuses = async |identity: Option<&String>| {
        let roots = [reqwest::Certificate::from_pem(servers.pem().as_bytes()).unwrap()];
        let client = identity.into_iter().fold(reqwest::Client::builder(), |client, pem| {
            client.identity(reqwest::Identity::from_pem(pem.as_bytes()).unwrap())
        });
        let client = client
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .tls_certs_only(roots)
            .build()
            .unwrap();
        let url = |path: &str| format!("https://{}{path}", server.http_address);
        let question = json!({
            "subject": { "type": "user", "id": USER, "properties": { "session_id": "s" } },
            "action": { "name": "read" }, "resource": { "type": "account", "id": "1" },
        });
        let mut statuses = Vec::new();
        for request in [
            client.get(url("/readyz")),
            client.get(url("/metrics")).bearer_auth(metrics_key.trim()),
            client.post(url("/access/v1/evaluation")).bearer_auth(&keys.policy_key.0).json(&question),
            client
                .post(url("/console/sign-in"))
                .body(format!("key={}", keys.admin_key.0))
                .header("content-type", "application/x-www-form-urlencoded"),
            // Past the gate, this lacks the headers that name the request.
            client
                .get(url("/forward-auth"))
                .header("x-stillyou-authorization", format!("Bearer {}", keys.policy_key.0)),
        ] {
            statuses.push(request.send().await.map(|answer| answer.status().as_u16()).ok());
        }
        statuses
    };
    assert_eq!(statuses(Some(&ours)).await, [200, 200, 200, 303, 400].map(Some));
    assert_eq!(
        statuses(None).await,
        [200, 401, 401, 401, 503].map(Some),
        "a gateway must not take it for a challenge"
    );
    assert_eq!(statuses(Some(&foreign)).await, [None; 5]);
}
