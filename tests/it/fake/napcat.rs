//! A fake NapCat: its WebSocket server, and what a user does on their phone.

#[path = "napcat/actions.rs"]
mod actions;

use std::io::{BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::{Value, json};
use tungstenite::handshake::server;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Error, Message, WebSocket};

use super::chat::{Fault, File, Record, Shown, unix_seconds};
use super::http::{Listener, Response, read_request};
use super::tls::Authority;

pub const TOKEN: &str = "fake-napcat-token";
pub const SELF_ID: i64 = 10001;

pub struct NapCat {
    pub url: String,
    state: Arc<Mutex<State>>,
    _listeners: [Listener; 2],
}

#[derive(Default)]
pub struct State {
    pub record: Record,
    /// For connections made from now on. `None` is a server with heartbeats off.
    pub heartbeat: Option<Duration>,
    pub is_logged_out: bool,
    /// Hangs up on new connections.
    pub is_down: bool,
    /// A fault has ended or silenced the last connection, so events are lost until the next.
    pub is_cut_off: bool,
    /// Handshakes so far.
    pub connections: usize,
    /// Files that users sent, by `file_id`.
    files: Vec<Vec<u8>>,
    file_server: String,
    /// Each client's events, and the bell that wakes its thread.
    clients: Vec<(Sender<Value>, UnixStream)>,
    last_message_id: i64,
}

impl NapCat {
    pub fn start(tls: Option<&Authority>) -> Self {
        let state = State { heartbeat: Some(Duration::from_secs(30)), ..State::default() };
        let (state, tls) = (Arc::new(Mutex::new(state)), tls.cloned());
        let (for_socket, for_files) = (state.clone(), state.clone());
        let scheme = if tls.is_some() { "wss" } else { "ws" };
        let socket = Listener::start(move |stream| {
            let tcp = stream.try_clone().unwrap();
            match &tls {
                Some(authority) => serve(authority.accept(stream), &tcp, &for_socket),
                None => serve(stream, &tcp, &for_socket),
            };
        });
        let files = Listener::start(move |mut stream| {
            let Ok(request) = read_request(&mut BufReader::new(&stream)) else { return };
            let mut state = for_files.lock().unwrap();
            let is_cut = state.record.admit("download", &Value::Null).is_some();
            let file = &state.files[request.path[1..].parse::<usize>().unwrap()];
            let Response(bytes) = Response::new(200, &[("connection", "close")], file);
            drop(state);
            let _ = stream.write_all(&bytes[..bytes.len() / if is_cut { 2 } else { 1 }]);
        });
        state.lock().unwrap().file_server = format!("http://{}", files.address);
        Self { url: format!("{scheme}://{}", socket.address), state, _listeners: [socket, files] }
    }

    pub fn settings(&self) -> [(&str, &str); 2] {
        [("NAPCAT_WS_URL", &self.url), ("NAPCAT_ACCESS_TOKEN", TOKEN)]
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Sends an event to every client. With none connected it is lost.
    pub fn push(&self, event: Value) {
        self.state().clients.retain_mut(|(events, bell)| {
            events.send(event.clone()).is_ok() && bell.write_all(&[0]).is_ok()
        });
    }

    /// A private message from `user`, with `fields` added or replaced.
    pub fn post(&self, user: i64, fields: Value) {
        let id = self.state().next_message_id();
        let mut message = event(
            "message",
            json!({
                "message_type": "private", "sub_type": "friend", "user_id": user, "message_id": id,
                "sender": {"user_id": user, "nickname": "Li"}, "font": 14,
                "raw_message": "!echo raw_message is escaped and must not run",
            }),
        );
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.push(message);
    }

    pub fn say(&self, user: i64, words: &str) {
        self.post(user, json!({"message": [text(words)]}));
    }

    /// The data of a segment for a file that QQ's servers now hold.
    pub fn host_file(&self, name: &str, bytes: &[u8]) -> Value {
        let mut state = self.state();
        let id = state.files.len().to_string();
        state.files.push(bytes.to_vec());
        let url = format!("{}/{id}", state.file_server);
        json!({"file": name, "file_id": id, "file_size": bytes.len().to_string(), "url": url})
    }

    /// Sends a file, or without a name a picture.
    pub fn send_file(&self, user: i64, name: Option<&str>, bytes: &[u8]) {
        let data = self.host_file(name.unwrap_or("photo.jpg"), bytes);
        let kind = if name.is_some() { "file" } else { "image" };
        self.post(user, json!({"message": [{"type": kind, "data": data}]}));
    }
}

pub fn text(words: &str) -> Value {
    json!({"type": "text", "data": {"text": words}})
}

pub fn event(post_type: &str, mut fields: Value) -> Value {
    fields["post_type"] = post_type.into();
    fields["time"] = unix_seconds().into();
    fields["self_id"] = SELF_ID.into();
    fields
}

impl State {
    fn next_message_id(&mut self) -> i64 {
        self.last_message_id += 1;
        self.last_message_id
    }

    fn status(&self) -> Value {
        json!({"online": !self.is_logged_out, "good": true})
    }
}

/// Notes whether a handshake carries the token.
struct TokenCheck<'a>(&'a mut bool);

impl server::Callback for TokenCheck<'_> {
    fn on_request(
        self,
        request: &server::Request,
        response: server::Response,
    ) -> Result<server::Response, server::ErrorResponse> {
        *self.0 = request
            .headers()
            .get("authorization")
            .is_some_and(|it| *it == format!("Bearer {TOKEN}"));
        Ok(response)
    }
}

fn serve(stream: impl Read + Write, tcp: &TcpStream, state: &Mutex<State>) -> Option<()> {
    if state.lock().unwrap().is_down {
        return None;
    }
    let limit = Some(50 * 1024 * 1024);
    let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
    let mut has_token = false;
    let mut socket =
        tungstenite::accept_hdr_with_config(stream, TokenCheck(&mut has_token), Some(config))
            .ok()?;
    state.lock().unwrap().connections += 1;
    if !has_token {
        state.lock().unwrap().record.wrong_tokens += 1;
        send(&mut socket, &actions::reply(&Value::Null, Err((1403, "token验证失败".into()))))?;
        return socket.close(None).ok();
    }
    let ((events_in, events), (ringer, mut bell)) = (mpsc::channel(), UnixStream::pair().unwrap());
    state.lock().unwrap().clients.push((events_in, ringer));
    state.lock().unwrap().is_cut_off = false;
    tcp.set_nonblocking(true).and(bell.set_nonblocking(true)).unwrap();
    send(
        &mut socket,
        &event("meta_event", json!({"meta_event_type": "lifecycle", "sub_type": "connect"})),
    )?;
    let (interval, mut last_beat) = (state.lock().unwrap().heartbeat, Instant::now());
    loop {
        let _ = bell.read(&mut [0; 4096]);
        events.try_iter().try_for_each(|event| send(&mut socket, &event))?;
        while let Some(message) = unless_blocked(socket.read()).ok()? {
            if let Message::Text(request) = message {
                answer(&mut socket, &request, state)?;
            }
        }
        if let Some(interval) = interval.filter(|&interval| last_beat.elapsed() >= interval) {
            let (status, interval) = (state.lock().unwrap().status(), interval.as_millis() as u64);
            let beat =
                json!({"meta_event_type": "heartbeat", "interval": interval, "status": status});
            send(&mut socket, &event("meta_event", beat))?;
            last_beat = Instant::now();
        }
        let is_flushed = unless_blocked(socket.flush()).ok()?.is_some();
        let wanted = if is_flushed { PollFlags::IN } else { PollFlags::IN | PollFlags::OUT };
        let timeout =
            interval.map(|it| Timespec::try_from(it.saturating_sub(last_beat.elapsed())).unwrap());
        let _ = poll(
            &mut [PollFd::new(tcp, wanted), PollFd::new(&bell, PollFlags::IN)],
            timeout.as_ref(),
        );
    }
}

/// `None` ends the connection.
fn answer(
    socket: &mut WebSocket<impl Read + Write>,
    request: &str,
    state: &Mutex<State>,
) -> Option<()> {
    let request: Value = serde_json::from_str(request).unwrap_or_default();
    let (action, parameters) = (request["action"].as_str().unwrap_or_default(), &request["params"]);
    let mut state = state.lock().unwrap();
    let fault = state.record.admit(action, parameters);
    state.is_cut_off |= matches!(fault, Some(Fault::Garbage | Fault::Silence | Fault::HangUp));
    let outcome = match fault {
        None => actions::perform(&mut state, action, parameters).inspect_err(|(_, why)| {
            state.record.rejections.push(format!("{action}: {why}"));
        }),
        Some(Fault::Throttle(_) | Fault::ServerError) => {
            Err((1200, "Error: failed\n    at send".into()))
        }
        Some(Fault::Reject(code, reason)) => Err((code, reason.into())),
        Some(Fault::Garbage) => {
            let _ = socket.send(Message::text("{\"retcode\":"));
            let _ =
                socket.get_mut().write_all(b"\xff\xffnot a frame").and(socket.get_mut().flush());
            return None;
        }
        Some(Fault::Silence) => {
            drop(state);
            thread::sleep(Duration::from_secs(120));
            return None;
        }
        Some(Fault::HangUp) => return None,
    };
    // Replies come mixed with events, and with replies to others.
    send(socket, &actions::reply(&"someone else's".into(), Err((1400, "not yours".into()))))?;
    send(socket, &actions::reply(&request["echo"], outcome))
}

fn send(socket: &mut WebSocket<impl Read + Write>, frame: &Value) -> Option<()> {
    unless_blocked(socket.send(Message::text(frame.to_string()))).ok().map(drop)
}

fn unless_blocked<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        other => other.map(Some),
    }
}
