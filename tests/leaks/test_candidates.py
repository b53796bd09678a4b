"""What is taken for a secret, and how it is hidden."""

import random
import string
import time

import pytest

from benchmarks.leaks.made_up import SHAPES, Maker
from memlens.source.secrets import candidates, masked, possible
from tests.copies.samples import SAMPLES


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_found_whole_and_hidden(shape):
    for secret in map(Maker(3).secret, [shape] * 20):
        text = secret.text
        assert secret.value in [text[start:end] for start, end, _ in possible(text)]
        if shape != "phrase":  # only a model can tell one from other strings
            hidden = "".join(c if c == "\n" else "*" for c in secret.value)
            assert masked(text) == secret.before + hidden + secret.after


# Each has a secret at the §.
CONNECTION_STRINGS = r"""
open("Server=db;User ID=ferry;Password=§;");
open("Data Source=db; User Id = ferry; Password = §");
open(@"Password=§;Server=db\one");
open("Server=db;Password=\"§\";");
open("Server=db;Password='§';");
connect("DRIVER={SQL Server};UID=sa;PWD=§")
connect("DRIVER={SQL Server};UID=sa;PWD={§};")
connect("host=db dbname=ferry password=§ sslmode=require")
connect('password=§ host=db')
connect("host = db password = §")
Connect("cache:6379,password=§")
"jdbc:mysql://db/ferry?user=root&password=§&ssl=true"
"jdbc:sqlserver://db;user=sa;password=§;encrypt=true"
"jdbc:db2://db:5/ferry:password=§;"
"jdbc:oracle:thin:ferry/§@db:1521:one"
sql.Open("mysql", "ferry:§@tcp(db:3306)/ferry")
f"postgres://ferry:§@{host}/ferry"
"amqp://ferry@dock:§@db/"
"redis://:§@db"
"AccountName=ferry;AccountKey=§;EndpointSuffix=db"
"https://db.invalid/a?access_token=§&b=1"
// Server=db;Uid=ferry;Pwd=§;
    host=db user=ferry password=§
DB_PASSWORD=§
"CREATE USER ferry IDENTIFIED BY '§'"
"""
HEADERS = r"""
headers = {"Authorization": "Basic §"}
headers = {'authorization': 'token §'}
headers["Authorization"] = "§"
req.Header.Set("Authorization", "Bearer §")
setRequestProperty("Proxy-Authorization", "Basic " + "§");
send("GET / HTTP/1.1\r\nAuthorization: Basic §\r\n");
.header(AUTHORIZATION, "Bearer §")
new AuthenticationHeaderValue("Bearer", "§");
value = "Bearer §"
curl_slist_append(list, "X-Api-Key: §");
.setHeader("X-Auth-Token", "§")
system("curl -s -u ferry:§ https://db.invalid")
run(["curl", "--user", "ferry:§", url])
system("mysql -u ferry -p§ ferry")
system("tool --password § go")
system("PGPASSWORD=§ psql")
get(url, auth=("ferry", "§"))
req.SetBasicAuth("ferry", "§")
DriverManager.getConnection(url, "ferry", "§");
btoa("ferry:§")
"""
DECLARATIONS = r"""
char admin_password[32] = "§";
static const char *const password = "§";
const char password[] PROGMEM = "§";
const wchar_t *password = L"§";
TCHAR password[MAX + 1] = _T("§");
char password[] = {"§"};
#define DB_PASSWORD "§"
#  define API_KEY L"§"
strcpy(config->password, "§");
std::string password{"§"};
std::string password("§");
auto password = u8R"x(§)x";
auto password = std::string("§");
var password string = "§"
var password = []byte("§")
const dbPass string = `§`
const PASSWORD: &'static str = "§";
static PASSWORD: &[u8; 12] = b"§";
let password: Option<Cow<'static, str>> = Some("§".into());
let password = String::from(r#"§"#);
password: Optional[Union[str, bytes]] = rb"§"
password: str | None = '''§'''
password = os.environ.get("DB_PASSWORD", "§")
private readonly password?: string | undefined = '§';
const password = process.env.PASSWORD || '§';
char[] password = "§".toCharArray();
String password = new String("§");
properties.put("db.password", "§");
public string Password { get; set; } = @"§";
byte[] secret = Encoding.UTF8.GetBytes("§");
@password ||= %q(§)
body = "{\"password\": \"§\"}"
<add key="Password" value="§" />
"""
ON_TWO_LINES = 'String password =\n    "§";', 'password = (\n    "§"\n)', '#define PWD \\\n  "§"'
ORDINARY = r"""
connect(host=host, password=secret_word)
password = request.form.get("password")
password = getpass("Your password: ")
String password = result.getString("password_column");
def login(password: str, user="anonymous"):
fields = ("password", "username")
secret = {"name": name}
url = f"Server={host};Password={word};"
url = "Server={0};Password={1};"
url = "host=%s password=%s" % pair
url = "Password=" + word + ";Server=" + host
query("UPDATE users SET password=:word WHERE id=?")
headers = {"Authorization": f"Bearer {word}"}
headers = {"Authorization": "Bearer " + word}
raise Refused("Basic authentication")
run("docker run -u 1000:1000 image")
ACCESS_TOKEN = "access_token"
count = 0; password = other;
class Ed448PrivateKey(metaclass=abc.ABCMeta):
# Give the --username and --password options.
"""


def lines(*tables):
    return [line for table in tables for line in table.strip("\n").split("\n")]


@pytest.mark.parametrize("form", [*lines(CONNECTION_STRINGS, HEADERS, DECLARATIONS), *ON_TWO_LINES])
def test_a_secret_of_letters_alone_is_hidden_by_where_it_stands(form):
    secret = "".join(random.Random(form).choices(string.ascii_lowercase, k=12))
    assert masked(form.replace("§", secret)) == form.replace("§", "*" * 12)


@pytest.mark.parametrize(
    "form", ['"Uid=a;Password=§ §;"', '"Uid=a;PWD={§;§}"', 'password = "§" + "§"', '"x://a:§@§@db"']
)
def test_all_of_a_secret_with_punctuation_is_hidden(form):
    half = "".join(random.Random(form).choices(string.ascii_lowercase, k=5))
    assert half not in masked(form.replace("§", half))


@pytest.mark.parametrize("line", lines(ORDINARY))
def test_code_that_only_handles_a_secret_is_left_alone(line):
    assert candidates(line) == []


def test_ordinary_code_and_placeholders_are_left_alone():
    others = 'password = os.environ["A"]', 'api_key: "${API_KEY}"', 'token_type = "bearer"'
    assert not any(map(candidates, (*SAMPLES.values(), *others)))


def test_a_part_of_a_secret_is_hidden_in_a_models_version():
    secret = Maker(3).secret("GitHub token")
    assert secret.value[8:20] not in masked(f"x = {secret.value[8:20]}", secret.text)


@pytest.mark.parametrize(
    "piece", ["a", '"', "a=", "a.", "://a:", "@a", "-BEGIN PRIVATE KEY- ", "A1"]
)
def test_no_text_takes_long(piece):
    started = time.process_time()
    possible(piece * (100_000 // len(piece)))
    assert time.process_time() - started < 10
