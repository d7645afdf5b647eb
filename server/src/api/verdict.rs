//! `VerdictService`, the policy engine's door.

use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use stillyou_engine::{ids::SessionKey, invalid::Invalid};
use stillyou_proto::v1::{
    CheckRequest, CheckResponse, Level, Route, WatchRequest, WatchResponse,
    verdict_service_server::VerdictService,
};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::{Doors, authorization, in_time};
use crate::{
    api_key::{Gate, Role},
    check::{Act, Caller, Question},
    refusal::Refusal,
    store::Store,
};

const POLL: Duration = Duration::from_millis(100);
const POLLS_PER_SIGN_OF_LIFE: u32 = 300;
const CHANGES_AT_ONCE: u32 = 500;

#[tonic::async_trait]
impl VerdictService for Doors {
    type WatchStream = BoxStream<'static, Result<WatchResponse, Status>>;

    async fn check(&self, request: Request<CheckRequest>) -> Result<Response<CheckResponse>, Status> {
        self.serve(Role::Policy, request, async |request| {
            Ok(CheckResponse { verdict: Some(self.checker.check(question(request)?).await?) })
        })
        .await
    }

    async fn watch(&self, request: Request<WatchRequest>) -> Result<Response<Self::WatchStream>, Status> {
        let credential = authorization(request.metadata()).map(String::from);
        self.serve(Role::Policy, request, async |request| {
            let store = self.authority.store.clone();
            let head = store.log_head().await?;
            let cursor = request.cursor.unwrap_or(head);
            if cursor > head {
                return Err(Invalid::new(
                    "cursor",
                    "is past the end of this database's log; watch without one",
                )
                .into());
            }
            let seat = self.watchers.clone().try_acquire_owned().map_err(|_| Refusal::Overloaded)?;
            let watcher = Watcher {
                store,
                gate: self.gate.clone(),
                credential,
                draining: self.draining.clone(),
                cursor,
                _seat: seat,
            };
            let pages =
                stream::try_unfold(watcher, Watcher::next_page).map_ok(|page| stream::iter(page).map(Ok));
            Ok(stream::iter([Ok(WatchResponse { cursor, change: None })]).chain(pages.try_flatten()).boxed())
        })
        .await
    }
}

fn question(request: CheckRequest) -> Result<Question, Invalid> {
    let CheckRequest { user_id, session_id, level, action, route, access_token, key_thumbprint } = request;
    // A level from a newer client must not be taken for a weaker one.
    let level = Level::try_from(level).map_err(|_| Invalid::new("level", "must be low, standard or high"))?;
    let act = match (level, action.is_empty(), route) {
        (level, true, None) => Act::Level(level),
        (Level::Unspecified, false, None) => Act::Action(action),
        (Level::Unspecified, true, Some(Route { method, path })) => Act::Route { method, path },
        _ => return Err(Invalid::new("level", "set only one of level, action and route")),
    };
    let caller = match (access_token.is_empty(), user_id.is_empty() && session_id.is_empty()) {
        (true, _) => Caller::Named(SessionKey::new(user_id, session_id)?),
        (false, true) => Caller::Bearing(Some(access_token)),
        (false, false) => {
            return Err(Invalid::new("access_token", "set either this, or user_id and session_id"));
        }
    };
    Ok(Question { caller, act, bound_key: Some(key_thumbprint).filter(|key| !key.is_empty()) })
}

/// Reads the log only as fast as its caller takes it, so a slow one holds a page at most.
struct Watcher {
    store: Store,
    gate: Gate,
    credential: Option<String>,
    draining: CancellationToken,
    cursor: u64,
    _seat: OwnedSemaphorePermit,
}

impl Watcher {
    async fn next_page(mut self) -> Result<Option<(Vec<WatchResponse>, Self)>, Status> {
        for _ in 0..POLLS_PER_SIGN_OF_LIFE {
            if self.draining.is_cancelled() {
                return Err(Refusal::Draining.into());
            }
            // Again each time, so that revoking the key ends the stream.
            self.gate.require_key(self.credential.as_deref(), Role::Policy).await?;
            let changes = in_time(self.store.changes_after(self.cursor, CHANGES_AT_ONCE)).await?;
            if let Some(last) = changes.last() {
                self.cursor = last.position;
                let page = changes
                    .into_iter()
                    .map(|change| WatchResponse { cursor: change.position, change: Some(change) });
                return Ok(Some((page.collect(), self)));
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(Some((vec![WatchResponse { cursor: self.cursor, change: None }], self)))
    }
}
