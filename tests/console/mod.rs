//! The console over HTTP. `tests/browser` looks at it in Chromium.

mod access;
mod pages;

use reqwest::{RequestBuilder, StatusCode, header, redirect::Policy};

use crate::harness::World;

/// A browser that keeps one cookie and follows no redirect.
#[derive(Clone)]
struct Visitor {
    client: reqwest::Client,
    server: String,
    cookie: String,
}

struct Answer {
    status: StatusCode,
    headers: header::HeaderMap,
    html: String,
}

impl Visitor {
    fn stranger(world: &World) -> Self {
        let client = reqwest::Client::builder().no_proxy().redirect(Policy::none()).build().unwrap();
        Self { client, server: world.server.http_url(), cookie: String::new() }
    }

    async fn signed_in(world: &World, key: &str) -> Self {
        let visitor = Self::stranger(world);
        let answer = visitor.post("/console/sign-in", &[("key", key)]).await;
        Self { cookie: answer.header("set-cookie").split(';').next().unwrap().to_owned(), ..visitor }
    }

    async fn admin(world: &World) -> Self {
        Self::signed_in(world, &world.server.admin_key.0).await
    }

    async fn get(&self, page: &str) -> Answer {
        self.send(self.client.get(format!("{}{page}", self.server))).await
    }

    /// A page that must be there, after any redirect.
    async fn read(&self, page: &str) -> String {
        let mut answer = self.get(page).await;
        if answer.status == StatusCode::SEE_OTHER && !answer.is_sent_to_sign_in() {
            answer = self.get(answer.header("location")).await;
        }
        assert_eq!(answer.status, StatusCode::OK, "{page}: {}", answer.html);
        answer.html
    }

    fn form(&self, page: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        (self.client.post(format!("{}{page}", self.server)))
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(serde_urlencoded::to_string(fields).unwrap())
    }

    async fn post(&self, page: &str, fields: &[(&str, &str)]) -> Answer {
        self.send(self.form(page, fields)).await
    }

    /// Submits a form as a page of this sign-in would.
    async fn submit(&self, page: &str) -> Answer {
        self.post(page, &[("token", &self.token().await)]).await
    }

    async fn token(&self) -> String {
        let overview = self.read("/console").await;
        overview.split_once(r#"name="token" value=""#).unwrap().1.split('"').next().unwrap().to_owned()
    }

    async fn send(&self, request: RequestBuilder) -> Answer {
        let answer =
            request.header(header::COOKIE, format!("other=1; {}", self.cookie)).send().await.unwrap();
        Answer {
            status: answer.status(),
            headers: answer.headers().clone(),
            html: answer.text().await.unwrap(),
        }
    }
}

impl Answer {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    fn is_sent_to_sign_in(&self) -> bool {
        self.header("location").starts_with("/console/sign-in")
    }
}

fn link(page: &str, query: &[(&str, &str)]) -> String {
    format!("/console/{page}?{}", serde_urlencoded::to_string(query).unwrap())
}

fn act(act: &str, user: &str, session: &str) -> String {
    link("act", &[("act", act), ("user", user), ("session", session)])
}
