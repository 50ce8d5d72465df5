//! The running service: its sockets, its tasks, and the order in which they stop.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::{info, warn};

use crate::announcer::Announcer;
use crate::config::Config;
use crate::error::{Refusal, SetupError};
use crate::{http, microphone, player, wyoming};

/// How long, and for how many bytes, a refused client may go on sending, so that it gets to read the refusal.
const LINGER: (Duration, u64) = (Duration::from_secs(1), 256 << 20);
/// How many connections over the limit are told so at once. Any more are just closed.
const REFUSALS: usize = 64;

pub(crate) type Connection = Pin<Box<TimeoutStream<TcpStream>>>;

/// A service that has its sockets. It has its own threads, so call it from outside any asynchronous runtime.
pub struct Service {
    announcer: Arc<Announcer>,
    http: (TcpListener, SocketAddr),
    wyoming: Option<(TcpListener, SocketAddr)>,
    runtime: Runtime,
}

#[derive(Clone)]
enum Protocol {
    Http(axum::Router),
    Wyoming,
}

impl Service {
    /// Checks the configuration, and takes its addresses.
    pub fn bind(config: Config) -> Result<Self, SetupError> {
        let announcer = Announcer::new(&config)?.into();
        let runtime = Runtime::new().map_err(SetupError::System)?;
        let bind = |address: SocketAddr| {
            let bound = runtime.block_on(TcpListener::bind(address));
            let named = bound.and_then(|listener| listener.local_addr().map(|address| (listener, address)));
            named.map_err(|cause| SetupError::Listen { address, cause })
        };
        let (http, wyoming) = (bind(config.listen)?, config.wyoming.map(bind).transpose()?);
        Ok(Self { announcer, http, wyoming, runtime })
    }

    /// Where HTTP is served, with the port that the system chose for port 0.
    pub fn http_address(&self) -> SocketAddr {
        self.http.1
    }

    /// Where Wyoming is served, if anywhere.
    pub fn wyoming_address(&self) -> Option<SocketAddr> {
        self.wyoming.as_ref().map(|wyoming| wyoming.1)
    }

    /// A function that makes [`Service::run`] take no more messages, finish those that it has, and return.
    pub fn stopper(&self) -> impl Fn() + Send + Sync + use<> {
        let stopping = self.announcer.stopping.clone();
        move || stopping.cancel()
    }

    /// Serves until it is stopped.
    pub fn run(self) {
        self.run_unless(std::future::pending());
    }

    /// Serves until SIGTERM or Ctrl-C stops it. After a second one it does not wait for its messages.
    pub fn run_until_signal(self) -> Result<(), SetupError> {
        let mut signals = self.runtime.block_on(async { Signals::new() }).map_err(SetupError::System)?;
        let stop = self.stopper();
        self.run_unless(async move {
            signals.next().await;
            stop();
            signals.next().await;
            warn!("stopping at once");
        });
        Ok(())
    }

    fn run_unless(self, abandon: impl Future<Output = ()>) {
        let Self { announcer, http, wyoming, runtime } = self;
        let serving = async {
            let (mut microphones, mut players, mut listeners) =
                (JoinSet::new(), JoinSet::new(), JoinSet::new());
            let no_more = CancellationToken::new();
            for zone in &announcer.zones {
                microphones.spawn(microphone::follow(announcer.clone(), zone.clone()));
                players.spawn(player::play_queue(announcer.clone(), zone.clone(), no_more.clone()));
            }
            listeners.spawn(accept(
                announcer.clone(),
                http.0,
                Protocol::Http(http::router(announcer.clone())),
            ));
            info!("listening on http://{}", http.1);
            if let Some((listener, address)) = wyoming {
                listeners.spawn(accept(announcer.clone(), listener, Protocol::Wyoming));
                info!("listening for Wyoming on tcp://{address}");
            }
            announcer.stopping.cancelled().await;
            info!("finishing the messages that were accepted");
            while listeners.join_next().await.is_some() {}
            no_more.cancel();
            while players.join_next().await.is_some() {}
            microphones.shutdown().await;
        };
        runtime.block_on(async {
            tokio::select! {
                () = serving => {}
                () = abandon => {}
            }
        });
        // Only work that nobody waits for is left.
        runtime.shutdown_timeout(Duration::from_secs(1));
    }
}

/// Serves a socket until the service stops and its last connection has ended.
async fn accept(announcer: Arc<Announcer>, listener: TcpListener, protocol: Protocol) {
    let most = announcer.limits.connections as usize;
    let [served, refused] = [most, REFUSALS].map(|count| Arc::new(Semaphore::new(count)));
    let connections = TaskTracker::new();
    while let Some(accepted) = announcer.stopping.run_until_cancelled(listener.accept()).await {
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(cause) => {
                warn!(%cause, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let (peer, allowed) = (peer.ip().to_canonical(), &announcer.allowed_peers);
        if matches!(protocol, Protocol::Wyoming)
            && !allowed.is_empty()
            && !allowed.iter().any(|net| net.contains(&peer))
        {
            warn!(%peer, "refused a Wyoming peer that is not in wyoming_allow");
            continue;
        }
        let seat = served.clone().try_acquire_owned();
        let refusal = seat.is_err().then(|| Refusal::busy(format!("{most} connections are open already")));
        let Ok(seat) = seat.or_else(|_| refused.clone().try_acquire_owned()) else { continue };
        let (announcer, protocol) = (announcer.clone(), protocol.clone());
        connections.spawn(async move {
            // Each error means that the client has gone.
            let _ = converse(&announcer, protocol, stream, refusal).await;
            drop(seat);
        });
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn converse(
    announcer: &Announcer,
    protocol: Protocol,
    stream: TcpStream,
    refusal: Option<Refusal>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(announcer.limits.idle()));
    let mut connection = Box::pin(stream);
    match (protocol, refusal) {
        (Protocol::Http(router), None) => http::serve(announcer, router, &mut connection).await,
        (Protocol::Http(_), Some(refusal)) => {
            announcer.metrics.responded(refusal.status.as_u16());
            connection.write_all(http::unasked_response(&refusal).as_bytes()).await?;
        }
        (Protocol::Wyoming, None) => wyoming::serve(announcer, &mut connection).await,
        (Protocol::Wyoming, Some(refusal)) => wyoming::error_event(&refusal).write(&mut connection).await?,
    }
    connection.shutdown().await?;
    timeout(LINGER.0, tokio::io::copy(&mut connection.take(LINGER.1), &mut tokio::io::sink())).await??;
    Ok(())
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
