//! Two replicas on one database, behind a balancer that takes them in turn.

use std::sync::atomic::{AtomicUsize, Ordering};

use tonic::transport::Endpoint;

use crate::{
    checker::Checker,
    database::Database,
    harness::{Network, network::dial},
    replica::Replica,
    server::Server,
};

pub struct Cluster {
    pub replicas: [Replica; 2],
    pub database: Database,
    pub checker: Checker,
    /// Where phones connect.
    pub front: Endpoint,
    turn: AtomicUsize,
    _balancer: Network,
    _settings: Server,
}

impl Cluster {
    pub async fn start() -> Self {
        let database = Database::start().await;
        let settings = Server::set_up_on(database.direct_url()).await;
        let checker = Checker::install(&database).await;
        let url = database.proxied_url();
        let replicas: [_; 2] =
            tokio::join!(Replica::of(&settings, &url), Replica::of(&settings, &url)).into();
        let (addresses, turn) = (replicas.each_ref().map(|it| it.grpc.address()), AtomicUsize::new(0));
        let balancer =
            Network::through(move || dial(addresses[turn.fetch_add(1, Ordering::Relaxed) % 2])).await;
        Self {
            replicas,
            database,
            checker,
            front: settings.endpoint(balancer.address),
            turn: AtomicUsize::new(0),
            _balancer: balancer,
            _settings: settings,
        }
    }

    /// The replica for the backend's next call, whether or not it is up.
    pub fn any(&self) -> &Replica {
        &self.replicas[self.turn.fetch_add(1, Ordering::Relaxed) % 2]
    }
}
