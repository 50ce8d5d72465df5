//! `preenhance serve`.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context;
use preenhance_announcer::{Config, Service, parse_address};
use tracing_subscriber::filter::LevelFilter;

use crate::console;

/// Where the token is taken from, in place of the file's. An option would show it to every user of the machine.
const TOKEN_VARIABLE: &str = "PREENHANCE_TOKEN";

/// Serve announcements that are rendered for each zone's current noise
#[derive(clap::Args)]
#[command(
    after_help = "HTTP on an address other than loopback needs a token, in the file or in PREENHANCE_TOKEN.

Examples:
  preenhance serve
  curl localhost:8750/v1/render -d '{\"text\": \"Mind the gap\"}' -o gap.wav
  preenhance serve --config zones.toml --wyoming 0.0.0.0:10200 --wyoming-allow 192.168.1.5"
)]
pub struct Arguments {
    /// The zones, the synthesiser and the limits [default: one zone, eSpeak NG, built-in babble]
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    /// Check the configuration, and exit
    #[arg(long)]
    check: bool,
    /// Where to serve HTTP [default: 127.0.0.1:8750]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// Where to serve Wyoming, for Home Assistant
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    wyoming: Option<SocketAddr>,
    /// An address or a network that may use Wyoming; repeat it for more
    #[arg(long, value_name = "PEER", value_delimiter = ',')]
    wyoming_allow: Vec<String>,
    /// How much to log: off, error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let mut config = match &arguments.config {
        Some(path) => Config::read(path).with_context(|| format!("cannot use {}", path.display()))?,
        None => Config::default(),
    };
    config.listen = arguments.listen.unwrap_or(config.listen);
    config.wyoming = arguments.wyoming.or(config.wyoming);
    config.wyoming_allow.extend(arguments.wyoming_allow);
    if let Some(token) = std::env::var_os(TOKEN_VARIABLE).filter(|token| !token.is_empty()) {
        config.token = Some(token.to_string_lossy().into());
    }
    if arguments.check {
        config.check()?;
        let zones: Vec<_> = config.zone_names().collect();
        console::status(format_args!("the configuration is valid; its zones: {}", zones.join(", ")));
        return Ok(());
    }
    // A log that cannot be written is no reason to stop announcing.
    let logger = tracing_subscriber::fmt().with_writer(io::stderr).log_internal_errors(false);
    logger.with_target(false).with_max_level(arguments.log).init();
    Ok(Service::bind(config)?.run_until_signal()?)
}
