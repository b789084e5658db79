//! An HTTP and SOCKS5 proxy that leads to one loopback server, whatever it is asked for.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::http::{Listener, read_request};

pub struct Proxy {
    pub listener: Listener,
    /// Each tunnel's protocol and the host that it asked for, such as `socks5 localhost`.
    pub tunnels: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn start(server: SocketAddr) -> Self {
        let tunnels = Arc::<Mutex<Vec<String>>>::default();
        let log = tunnels.clone();
        Self {
            listener: Listener::start(move |client| drop(tunnel(client, server, &log))),
            tunnels,
        }
    }
}

fn tunnel(mut client: TcpStream, server: SocketAddr, log: &Mutex<Vec<String>>) -> io::Result<u64> {
    let mut from_client = BufReader::new(client.try_clone()?);
    let asked = if from_client.fill_buf()?.starts_with(&[5]) {
        socks_handshake(&mut from_client, &mut client)?
    } else {
        let request = read_request(&mut from_client)?;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        format!("{} {}", request.method, request.path.split(':').next().unwrap())
    };
    log.lock().unwrap().push(asked);
    let mut from_server = TcpStream::connect(server)?;
    let mut to_server = from_server.try_clone()?;
    thread::spawn(move || {
        let _ = io::copy(&mut from_client, &mut to_server);
        to_server.shutdown(Shutdown::Both)
    });
    io::copy(&mut from_server, &mut client)
}

fn socks_handshake(from: &mut impl Read, to: &mut impl Write) -> io::Result<String> {
    let mut read = |count: u8| {
        let mut bytes = vec![0; count.into()];
        from.read_exact(&mut bytes).map(|()| bytes)
    };
    let methods = read(2)?[1];
    read(methods)?;
    to.write_all(&[5, 0])?;
    let host = match read(4)?[3] {
        3 => {
            let length = read(1)?[0];
            String::from_utf8_lossy(&read(length)?).into_owned()
        }
        family => read(if family == 1 { 4 } else { 16 }).map(|_| "an address".to_owned())?,
    };
    read(2)?;
    to.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(format!("socks5 {host}"))
}
