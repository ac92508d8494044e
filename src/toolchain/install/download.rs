//! Downloads one file over HTTP, through stalls, cuts and a busy server.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use indicatif::ProgressBar;
use reqwest::blocking::{Client, Response};
use reqwest::{NoProxy, Proxy, StatusCode, Url, header};

use crate::support::environment::variable;

/// Tries in a row that may bring nothing new.
const TRIES: u32 = 5;
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub struct Patience {
    /// How long the server may send nothing.
    pub silence: Duration,
    /// It doubles with each try that brings nothing new.
    pub first_pause: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { silence: Duration::from_secs(20), first_pause: Duration::from_secs(1) }
    }
}

enum Failure {
    /// Another try may succeed. The server may have said when.
    Transient(anyhow::Error, Option<Duration>),
    Final(anyhow::Error),
}

struct Transfer<'a> {
    address: &'a Url,
    client: Client,
    size: u64,
    file: &'a mut File,
    received: u64,
    silence: Duration,
    has_answered: bool,
    /// Counts the bytes of other files too.
    progress: &'a ProgressBar,
}

/// Completes `file`, which holds the start of what is at `address`. It takes at most one byte more than `size`.
/// `tell` gets a line before each pause.
pub fn download(
    address: &Url,
    size: u64,
    file: &mut File,
    progress: &ProgressBar,
    patience: Patience,
    tell: fn(String),
) -> Result<()> {
    let received = file.seek(SeekFrom::End(0))?;
    progress.inc(received);
    if received >= size {
        return Ok(());
    }
    let (client, silence) = (client(patience.silence)?, patience.silence);
    let mut transfer =
        Transfer { address, client, size, file, received, silence, has_answered: false, progress };
    let (mut furthest, mut tries) = (received, 0);
    loop {
        let (error, asked) = match transfer.resume() {
            Ok(()) => return Ok(()),
            Err(Failure::Final(error)) => return Err(error),
            Err(Failure::Transient(error, asked)) => (error, asked),
        };
        tries = if transfer.received > furthest { 1 } else { tries + 1 };
        furthest = furthest.max(transfer.received);
        if tries == TRIES {
            return Err(error.context(format!("gave up after {TRIES} tries")));
        }
        if !transfer.has_answered {
            // A mirror may fetch a large file whole before it answers.
            transfer.silence += patience.silence;
            transfer.client = self::client(transfer.silence)?;
        }
        let pause =
            asked.unwrap_or_default().max(patience.first_pause * (1 << (tries - 1))).min(LONGEST_PAUSE);
        progress.suspend(|| tell(format!("  {error:#}; trying again in {} s\n", pause.as_secs())));
        thread::sleep(pause);
    }
}

impl Transfer<'_> {
    fn resume(&mut self) -> Result<(), Failure> {
        let response = self.request()?;
        self.has_answered = true;
        let value = |name| response.headers().get(name)?.to_str().ok();
        let continues = value(header::CONTENT_RANGE)
            .is_some_and(|range| range.starts_with(&format!("bytes {}-", self.received)));
        let status = response.status();
        let refusal = anyhow!("the server answered {status}");
        match status {
            StatusCode::PARTIAL_CONTENT if continues => {}
            StatusCode::OK => self.start_over()?,
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE => {
                self.start_over()?;
                return Err(Failure::Transient(refusal, None));
            }
            _ if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                let seconds = value(header::RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
                return Err(Failure::Transient(refusal, seconds.map(Duration::from_secs)));
            }
            _ => return Err(Failure::Final(refusal)),
        }
        self.receive(response)
    }

    fn request(&self) -> Result<Response, Failure> {
        let mut request = self.client.get(self.address.clone());
        if self.received > 0 {
            request = request.header(header::RANGE, format!("bytes={}-", self.received));
        }
        request.send().map_err(|error| {
            // Someone who is offline, or has a wrong address, should hear so at once.
            let is_hopeless = !self.has_answered && !error.is_timeout() && error.is_connect();
            let error = anyhow!(error.without_url());
            match is_hopeless && !may_be_busy(&error) {
                true => Failure::Final(error),
                false => Failure::Transient(error, None),
            }
        })
    }

    fn receive(&mut self, response: Response) -> Result<(), Failure> {
        let has_length = response.content_length().is_some();
        let mut body = response.take(self.size + 1 - self.received);
        let mut buffer = vec![0; 1 << 16];
        let cut = |error: io::Error| Failure::Transient(anyhow!("the transfer broke off: {error}"), None);
        loop {
            match body.read(&mut buffer) {
                Err(_) if self.received == self.size => return Ok(()),
                Err(error) => return Err(cut(error)),
                // Without a length, a connection that was cut looks like the end.
                Ok(0) if !has_length && self.received < self.size => {
                    return Err(cut(ErrorKind::UnexpectedEof.into()));
                }
                Ok(0) => return Ok(()),
                Ok(length) => {
                    self.file.write_all(&buffer[..length]).map_err(|error| Failure::Final(error.into()))?;
                    self.received += length as u64;
                    self.progress.inc(length as u64);
                }
            }
        }
    }

    fn start_over(&mut self) -> Result<(), Failure> {
        self.progress.dec(std::mem::take(&mut self.received));
        self.file.set_len(0).and_then(|()| self.file.rewind()).map_err(|error| Failure::Final(error.into()))
    }
}

/// Whether something took the connection and then turned it down.
fn may_be_busy(error: &anyhow::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    let mut kinds = error.chain().filter_map(|cause| Some(cause.downcast_ref::<io::Error>()?.kind()));
    kinds.any(|kind| matches!(kind, BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof))
        // A proxy's refusal has neither a public type nor a status.
        || error.root_cause().to_string() == "tunnel error: unsuccessful"
}

/// `silence` limits the wait for an answer, and for each read.
fn client(silence: Duration) -> Result<Client> {
    #[allow(deprecated, reason = "ring has no post-quantum secrecy, and the packages are public")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // As in curl, the name in lower case comes first, and an empty variable is unset.
    let setting = |name: &str| {
        [name.to_owned(), name.to_uppercase()]
            .into_iter()
            .find_map(|name| Some((variable(&name)?.into_string().ok()?, name)))
    };
    let exceptions = setting("no_proxy").and_then(|(list, _)| NoProxy::from_string(&list));
    let mut builder = Client::builder().no_proxy().timeout(silence).user_agent("sycl-offload");
    let kinds = [
        ("http_proxy", Proxy::http::<String> as fn(_) -> _),
        ("https_proxy", Proxy::https),
        ("all_proxy", Proxy::all),
    ];
    for (name, proxy_at) in kinds {
        let Some((address, name)) = setting(name) else { continue };
        let proxy = proxy_at(address).ok().with_context(|| format!("{name} is not a proxy's address"))?;
        builder = builder.proxy(proxy.no_proxy(exceptions.clone()));
    }
    Ok(builder.build()?)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;
    use std::time::Instant;

    use proptest::prelude::*;

    use super::*;

    const CONTENT: &[u8] = b"0123456789abcdefghij";
    const HASTY: Patience =
        Patience { silence: Duration::from_millis(500), first_pause: Duration::from_millis(1) };

    /// What the server does with one request. A number is how many bytes of the body it sends.
    #[derive(Clone, Copy, Debug)]
    enum Act {
        Serve,
        Stall(usize),
        Cut(usize),
        CutWithoutLength(usize),
        IgnoreRange(usize),
        SayNothing,
        HangUp,
        Refuse(&'static str),
    }

    /// Gives the outcome, and the first byte that each request asked for. The last act repeats.
    fn download_from(acts: &[Act]) -> (Result<Vec<u8>>, Vec<usize>) {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}/file", server.local_addr().unwrap()).parse().unwrap();
        let (acts, (asked, starts)) = (acts.to_vec(), std::sync::mpsc::channel());
        thread::spawn(move || {
            let mut stalled = Vec::new();
            for (mut client, act) in
                server.incoming().flatten().zip(acts.iter().chain(acts.last().into_iter().cycle()))
            {
                let lines =
                    BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let range = lines
                    .filter_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
                let start = range.last().unwrap_or(0);
                let _ = asked.send(start);
                let (rest, all) = (&CONTENT[start..], CONTENT.len());
                let partial = format!("206 Partial\r\nContent-Range: bytes {start}-{}/{all}", all - 1);
                let sized = format!("{partial}\r\nContent-Length: {}", rest.len());
                let first = |length: usize| &rest[..length.min(rest.len())];
                let reply = match *act {
                    Act::Serve => Some((sized, rest)),
                    Act::Stall(length) | Act::Cut(length) => Some((sized, first(length))),
                    Act::CutWithoutLength(length) => Some((partial, first(length))),
                    Act::IgnoreRange(length) => {
                        Some((format!("200 OK\r\nContent-Length: {all}"), &CONTENT[..length]))
                    }
                    Act::Refuse(status) => Some((format!("{status}\r\nContent-Length: 4"), &b"busy"[..])),
                    Act::SayNothing | Act::HangUp => None,
                };
                if let Some((head, body)) = reply {
                    let _ = client.write_all(&[format!("HTTP/1.1 {head}\r\n\r\n").as_bytes(), body].concat());
                }
                stalled.extend(matches!(act, Act::Stall(_) | Act::SayNothing).then_some(client));
            }
        });
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let outcome =
            download(&address, CONTENT.len() as u64, file.as_file_mut(), &ProgressBar::hidden(), HASTY, drop);
        (outcome.map(|()| std::fs::read(file.path()).unwrap()), starts.try_iter().collect())
    }

    #[test]
    fn it_resumes_where_it_stopped() {
        use Act::*;
        let busy = [Refuse("429 Too Many"), Refuse("503 Unavailable")];
        let (content, starts) = download_from(&[
            SayNothing,
            HangUp,
            Stall(3),
            busy[0],
            busy[1],
            Cut(4),
            CutWithoutLength(5),
            Serve,
        ]);
        assert_eq!((&*content.unwrap(), &*starts), (CONTENT, &[0, 0, 0, 3, 3, 3, 7, 12][..]));
    }

    #[test]
    fn it_waits_as_long_as_the_server_asks() {
        let started = Instant::now();
        assert_eq!(
            download_from(&[Act::Refuse("429 Too Many\r\nRetry-After: 1"), Act::Serve]).0.unwrap(),
            CONTENT
        );
        assert!(started.elapsed() >= Duration::from_secs(1));
    }

    #[test]
    fn it_gives_up_when_nothing_new_comes() {
        for (act, tries, said) in [
            (Act::Stall(0), 5, "gave up after 5 tries: the transfer broke off"),
            (Act::IgnoreRange(9), 5, "gave up after 5 tries: the transfer broke off"),
            (Act::Refuse("503 Unavailable"), 5, "gave up after 5 tries: the server answered 503"),
            (Act::Refuse("404 Not Found"), 1, "the server answered 404"),
        ] {
            let (outcome, starts) = download_from(&[act]);
            let error = format!("{:#}", outcome.unwrap_err());
            assert!(error.starts_with(said) && starts.len() == tries, "{error} after {starts:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, ..crate::seeded() })]
        #[test]
        fn any_few_faults_leave_the_right_bytes(mut acts in prop::collection::vec(prop_oneof![
            (0..25usize).prop_map(Act::Cut),
            (0..25usize).prop_map(Act::CutWithoutLength),
            (0..=20usize).prop_map(Act::IgnoreRange),
            Just(Act::Refuse("416 Not Satisfiable")),
            Just(Act::HangUp),
        ], 0..5)) {
            acts.push(Act::Serve);
            prop_assert_eq!(download_from(&acts).0.unwrap(), CONTENT);
        }
    }
}
