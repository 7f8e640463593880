//! A stand-in for UM-Bridge's C++ server. `.ci/umbridge` tests the real one for Python.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use crate::folder::Folder;

/// Answers one request as cpp-httplib does when a model throws. It insists on a connection that is
/// not kept, since that server's answers on a kept one wait for a delayed acknowledgement.
fn answer(mut stream: TcpStream, wait_for_sizes: Duration) {
    let mut reader = BufReader::new(&stream);
    let lines = reader.by_ref().lines().map(|line| line.unwrap().to_lowercase());
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
    let (status, body) = match head[0].split(' ').nth(1).unwrap() {
        _ if !head.contains(&"connection: close".to_owned()) => ("400 Kept", ""),
        "/info" => ("200 OK", r#"{"protocolVersion": 1.0, "models": ["forward"]}"#),
        "/inputsizes" => {
            std::thread::sleep(wait_for_sizes);
            ("200 OK", r#"{"inputSizes": [1]}"#)
        }
        _ => ("500 Internal Server Error\r\nEXCEPTION_WHAT: the mesh is tangled", ""),
    };
    // The client may have given up.
    let _ = write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
}

fn served(wait_for_sizes: Duration) -> Folder {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("umbridge = {{ url = \"http://{}\" }}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        listener.incoming().for_each(|stream| answer(stream.unwrap(), wait_for_sizes))
    });
    let folder = Folder::powers("", "");
    folder.edit("command = [\"python3\", \"-S\", \"power.py\", \"5\", \"\"]", &server);
    folder
}

#[test]
fn the_message_of_a_server_s_exception_is_shown() {
    served(Duration::ZERO).fail("run study.toml", &["\"fine\"", "500", "| the mesh is tangled"]);
}

#[test]
fn the_sizes_of_the_inputs_get_the_model_s_timeout_and_no_other() {
    let folder = served(Duration::from_secs(20));
    folder.edit("cost = 1.0", "cost = 1.0\ntimeout = 0.2\nretries = 0");
    folder.fail("run study.toml", &["InputSizes", "time"]);
}
