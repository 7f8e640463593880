//! A stand-in for UM-Bridge's C++ server. `.ci/umbridge` tests the real one for Python.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::folder::Folder;

/// Answers one request as cpp-httplib does when a model throws. It insists on a connection that is
/// not kept, since that server's answers on a kept one wait for a delayed acknowledgement.
fn answer(mut stream: TcpStream) {
    let mut reader = BufReader::new(&stream);
    let lines = reader.by_ref().lines().map(|line| line.unwrap().to_lowercase());
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
    let (status, body) = match head[0].split(' ').nth(1).unwrap() {
        _ if !head.contains(&"connection: close".to_owned()) => ("400 Kept", ""),
        "/info" => ("200 OK", r#"{"protocolVersion": 1.0, "models": ["forward"]}"#),
        "/inputsizes" => ("200 OK", r#"{"inputSizes": [1]}"#),
        _ => ("500 Internal Server Error\r\nEXCEPTION_WHAT: the mesh is tangled", ""),
    };
    write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
}

#[test]
fn the_message_of_a_server_s_exception_is_shown() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("umbridge = {{ url = \"http://{}\" }}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(|stream| answer(stream.unwrap())));
    let folder = Folder::powers("", "");
    folder.edit("command = [\"python3\", \"-S\", \"power.py\", \"5\", \"\"]", &server);
    folder.fail("run study.toml", &["\"fine\"", "500", "| the mesh is tangled"]);
}
