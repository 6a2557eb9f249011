//! Real plugins and servers, from the folder that `scripts/lab` installs.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

/// Admits its bearer to Kubernetes and to Vault.
const TOKEN: &str = "lab-token";
const START_LIMIT: Duration = Duration::from_secs(120);

pub type Variables = Vec<(&'static str, String)>;

/// Set by `scripts/lab`, which also cuts off every network but loopback.
pub fn folder() -> Option<PathBuf> {
    std::env::var_os("TERRANE_TEST_LAB").map(PathBuf::from)
}

pub struct Server {
    process: Child,
    command: Command,
    pub variables: Variables,
}

impl Server {
    /// An empty stand-in for AWS.
    pub fn aws(lab: &Path) -> io::Result<Server> {
        let port = free_port()?;
        let mut command = Command::new(lab.join("venv/bin/moto_server"));
        command.args(["-H", "127.0.0.1", "-p", &port.to_string()]);
        Server::start(command, port, vec![("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}"))])
    }

    /// OpenSSH, for the current user, with its keys in `folder`.
    pub fn ssh(folder: &Path) -> io::Result<Server> {
        std::fs::create_dir_all(folder)?;
        for key in ["host", "client"] {
            Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(folder.join(key)).status()?;
        }
        let port = free_port()?;
        let settings = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {0}/host\nAuthorizedKeysFile {0}/client.pub\nPidFile none\n\
             StrictModes no\nUsePAM no\nPasswordAuthentication no\nMaxStartups 200\nSubsystem sftp internal-sftp\n",
            folder.display()
        );
        std::fs::write(folder.join("config"), settings)?;
        let user = Command::new("id").arg("-un").output()?.stdout;
        let variables = vec![
            ("TF_VAR_ssh_port", port.to_string()),
            ("TF_VAR_ssh_user", String::from_utf8_lossy(&user).trim().into()),
            ("TF_VAR_ssh_key", std::fs::read_to_string(folder.join("client"))?),
            ("TF_VAR_ssh_host_key", std::fs::read_to_string(folder.join("host.pub"))?.trim().into()),
        ];
        let mut command = Command::new("/usr/sbin/sshd");
        command.args(["-D", "-f"]).arg(folder.join("config"));
        Server::start(command, port, variables)
    }

    /// Vault in its development mode: unsealed, and with nothing on disk.
    pub fn vault(lab: &Path) -> io::Result<Server> {
        let port = free_port()?;
        let address = format!("http://127.0.0.1:{port}");
        let mut command = Command::new(lab.join("services/bin/vault"));
        command.args(["server", "-dev", "-dev-no-store-token"]);
        command.args([format!("-dev-root-token-id={TOKEN}"), format!("-dev-listen-address=127.0.0.1:{port}")]);
        let mut server =
            Server::start(command, port, vec![("VAULT_ADDR", address.clone()), ("VAULT_TOKEN", TOKEN.into())])?;
        server.wait_until(|| serves(&format!("{address}/v1/secret/config")))?;
        Ok(server)
    }

    /// Consul in its development mode: one server, with no access control and nothing on disk.
    pub fn consul(lab: &Path) -> io::Result<Server> {
        let (port, gossip, peers) = (free_port()?, free_port()?, free_port()?);
        let ports = format!("http = {port}, serf_lan = {gossip}, server = {peers}, dns = -1, grpc = -1, serf_wan = -1");
        let mut command = Command::new(lab.join("services/bin/consul"));
        command.args(["agent", "-dev", "-bind=127.0.0.1", "-hcl=disable_update_check = true"]);
        command.arg(format!("-hcl=ports = {{ {ports} }}"));
        let mut server = Server::start(command, port, vec![("CONSUL_HTTP_ADDR", format!("127.0.0.1:{port}"))])?;
        server.wait_until(|| serves(&format!("http://127.0.0.1:{port}/v1/catalog/nodes?consistent")))?;
        Ok(server)
    }

    /// The PostgreSQL that `.ci/state-servers` installs, with its files in `folder`. It asks for no password.
    pub fn postgres(folder: &Path) -> io::Result<Server> {
        let release = std::fs::read_dir("/usr/lib/postgresql")?.last().ok_or(io::ErrorKind::NotFound)??.path();
        Command::new("install").args(["-d", "-o", "postgres"]).arg(folder).status()?;
        let as_postgres = |program: &str| {
            let mut command = Command::new("setpriv");
            command.args(["--reuid=postgres", "--regid=postgres", "--clear-groups"]).current_dir(folder);
            command.arg(release.join("bin").join(program)).arg("-D").arg(folder);
            command
        };
        as_postgres("initdb").args(["-N", "-E", "UTF8", "--no-locale", "-A", "trust"]).output()?;
        let port = free_port()?;
        let mut command = as_postgres("postgres");
        command.args(["-F", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
        let address = format!("postgres://postgres@127.0.0.1:{port}/postgres?sslmode=disable");
        let mut server = Server::start(command, port, vec![("PG_CONN_STR", address.clone())])?;
        server.wait_until(|| {
            Command::new("pg_isready").args(["-qd", &address]).status().is_ok_and(|end| end.success())
        })?;
        Ok(server)
    }

    /// An empty stand-in for HCP Terraform, which is also the proxy through which its hosts are reached.
    pub fn hcp(folder: &Path) -> io::Result<Server> {
        std::fs::create_dir_all(folder)?;
        let port = free_port()?;
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/hcp-server"));
        command.arg(folder).arg(port.to_string());
        let variables = vec![
            ("HTTPS_PROXY", format!("http://127.0.0.1:{port}")),
            ("HCP_CONTROL", format!("http://127.0.0.1:{port}/control")),
            ("SSL_CERT_FILE", folder.join("ca.pem").display().to_string()),
            ("TF_TOKEN_hcp_test", "ann-token".into()),
            ("CHECKPOINT_DISABLE", "1".into()),
        ];
        Server::start(command, port, variables)
    }

    /// An API server and its etcd, with their files in `folder`. There are no controllers, so nothing rolls out, and
    /// only the namespace `default` is usable.
    pub fn kubernetes(lab: &Path, folder: &Path) -> io::Result<[Server; 2]> {
        std::fs::create_dir_all(folder)?;
        let (etcd, store) = Server::etcd(lab, folder)?;
        let port = free_port()?;
        let address = format!("https://127.0.0.1:{port}");
        Command::new("openssl").args(["genrsa", "-out", "key", "2048"]).current_dir(folder).output()?;
        std::fs::write(folder.join("tokens"), format!("{TOKEN},admin,1,system:masters\n"))?;
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": {"server": address, "certificate-authority": "apiserver.crt"}}],
            "users": [{"name": "lab", "user": {"token": TOKEN}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        });
        std::fs::write(folder.join("kubeconfig"), kubeconfig.to_string())?;

        let flags = format!(
            "--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} \
             --endpoint-reconciler-type=none --cert-dir=. --token-auth-file=tokens --service-account-key-file=key \
             --service-account-signing-key-file=key --service-account-issuer={address} \
             --disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection"
        );
        let mut command = Command::new(lab.join("services/bin/kube-apiserver"));
        command.args(flags.split(' ')).current_dir(folder);
        let variables = vec![("KUBE_CONFIG_PATH", folder.join("kubeconfig").display().to_string())];
        let mut api = Server::start(command, port, variables)?;
        api.wait_until(|| {
            serves(&format!("{address}/readyz")) && serves(&format!("{address}/api/v1/namespaces/default"))
        })?;
        Ok([api, etcd])
    }

    /// Also gives its address.
    fn etcd(lab: &Path, folder: &Path) -> io::Result<(Server, String)> {
        let port = free_port()?;
        let address = format!("http://127.0.0.1:{port}");
        let mut command = Command::new(lab.join("services/bin/etcd"));
        command.current_dir(folder).args(["--listen-client-urls", &address, "--advertise-client-urls", &address]);
        command.arg("--listen-peer-urls=http://127.0.0.1:0");
        Ok((Server::start(command, port, Vec::new())?, address))
    }

    fn start(mut command: Command, port: u16, variables: Variables) -> io::Result<Server> {
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let mut server = Server { process, command, variables };
        server.wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok())?;
        Ok(server)
    }

    fn wait_until(&mut self, is_ready: impl Fn() -> bool) -> io::Result<()> {
        let deadline = Instant::now() + START_LIMIT;
        while !is_ready() {
            if self.process.try_wait()?.is_some() || Instant::now() > deadline {
                return Err(io::Error::other(format!("{:?} did not start", self.command)));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn serves(url: &str) -> bool {
    let mut curl = Command::new("curl");
    curl.args(["--insecure", "--fail", "--noproxy", "*", "--max-time", "10", "--oauth2-bearer", TOKEN, url]);
    curl.output().is_ok_and(|output| output.status.success())
}

fn free_port() -> io::Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}
