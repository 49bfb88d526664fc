//! Servers on loopback: one that answers as a test tells it to, a proxy, and real programs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub struct Request {
    pub path: String,
    /// In lower case.
    pub head: String,
    pub body: Vec<u8>,
}

pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
    /// The connection breaks after this many bytes of the body.
    pub cut: Option<usize>,
    /// One more line of its head.
    pub header: Option<String>,
}

pub fn reply(status: u16, body: impl ToString) -> Response {
    Response { status, body: body.to_string().into(), cut: None, header: None }
}

pub fn redirect(location: String) -> Response {
    Response { header: Some(format!("Location: {location}")), ..reply(307, "") }
}

/// Returns its URL.
pub fn serve(mut answer: impl FnMut(Request) -> Response + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let lines: Vec<String> =
                reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let Some(path) = lines.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            let head = lines.join("\n").to_lowercase();
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            let _ = reader.read_exact(&mut body);
            let Response { status, body, cut, header } = answer(Request { path: path.into(), head, body });
            let header = header.map(|header| format!("{header}\r\n")).unwrap_or_default();
            let head =
                format!("HTTP/1.1 {status} X\r\n{header}Content-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), &body[..cut.unwrap_or(body.len())]].concat());
        }
    });
    url
}

/// A proxy, by CONNECT or by SOCKS 5, that leads every host name to `target`. Returns its address.
pub fn proxy(target: &str) -> String {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), target.replace("http://", ""));
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut head = take(&mut client, 2);
            if head[0] == 5 {
                take(&mut client, head[1].into());
                client.write_all(&[5, 0]).unwrap();
                let name = take(&mut client, 5)[4];
                take(&mut client, usize::from(name) + 2);
                client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
            } else {
                while !head.ends_with(b"\r\n\r\n") {
                    head.extend(take(&mut client, 1));
                }
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            }
            let server = TcpStream::connect(&target).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                std::thread::spawn(move || {
                    let _ = std::io::copy(&mut from, &mut to);
                    let _ = to.shutdown(Shutdown::Write);
                });
            }
        }
    });
    address
}

fn take(stream: &mut TcpStream, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    stream.read_exact(&mut bytes).unwrap();
    bytes
}

/// The URL of a port that nothing listens on.
pub fn closed() -> String {
    format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

/// A real server, stopped when this is dropped.
pub struct Server(Child);

impl Server {
    pub fn start(mut command: Command, url: &str, ready: &str) -> Self {
        let server = Server(
            command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("the server's program is on PATH"),
        );
        let answers = |_| {
            std::thread::sleep(Duration::from_millis(200));
            ureq::get(format!("{url}{ready}")).config().proxy(None).build().call().is_ok()
        };
        assert!((0..300).any(answers));
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = Command::new("kill").arg(self.0.id().to_string()).status();
        let _ = self.0.wait();
    }
}
