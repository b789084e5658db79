//! Database clients and tools. `queries` judges what the clients are given.

use super::Family;
use super::queries::{self, DESTROYS_DATA, Language, STOPS_DATABASE};
use crate::guard::call::Call;
use crate::guard::effects::Write;
use crate::guard::expand::{Arg, joined};
use crate::guard::judge::{Judge, Stream};

#[rustfmt::skip]
pub const FAMILY: Family = Family {
    dangers: &[
        (DESTROYS_DATA, &[
            "dropdb|dropuser|pg_dropcluster|pg_resetwal|pg_resetxlog|pg_archivecleanup",
            "pg_restore -c|--clean", "mysqladmin ~drop", "mysqlimport -d|--delete",
            "mongorestore|mongoimport --drop", "etcdctl del|delete|rm", "etcdctl member remove",
            "influx ~delete", "nodetool decommission|removenode|clearsnapshot",
            "rabbitmqctl reset|force_reset|delete_*|purge_queue", "kafka-topics|kafka-topics.sh --delete",
            "rails|rake ~db:drop*|db:reset|db:purge|db:schema:load|db:truncate_all|db:migrate:reset",
            "php|artisan ~migrate:fresh|migrate:reset|migrate:refresh|db:wipe|doctrine:*:drop",
            "python|django-admin|manage.py ~flush|reset_db", "python|manage.py ~migrate ~zero",
            "prisma migrate reset", "prisma --force-reset|--accept-data-loss", "alembic downgrade",
            "flyway ~clean", "liquibase ~dropAll|drop-all", "wp db drop|reset|clean", "wp site empty",
            "sequelize|sequelize-cli|typeorm|mix ~db:drop|schema:drop|ecto.drop|ecto.reset",
        ]),
        (STOPS_DATABASE, &[
            "mysqladmin ~shutdown|password", "pg_ctl|pg_ctlcluster ~stop|kill", "mongod --shutdown|--repair",
        ]),
    ],
    reads: &[
        "psql !-o|--output|-L|--log-file", "mysql !--tee|--pager|--init-command",
        "sqlite3 !-init|-A|-append", "redis-cli !--rdb|--eval|--pipe|--cluster|-x|--lru-test",
        "pg_isready|pg_lsclusters|mysqlshow", "pg_ctl status",
        "mysqladmin status|ping|version|processlist|variables|extended-status .",
    ],
    valued: &[
        "psql -c -d -h -p -U -f -o -L -v -F -P --command --dbname --host --port --username --file --set",
        "mysql|mysqladmin -p? -e -u -h -P -D -S --execute --user --host --port --database --socket",
        "sqlite3 -cmd -init -separator -newline -nullvalue",
        "redis-cli -h -p -a -n -u -s -r -i --user --pass --pattern --cacert --cert --key",
        "mongosh --eval -u -p --host --port --username --password --file",
        "clickhouse-client|clickhouse|cqlsh|sqlcmd|cockroach|influx -q -Q -e --query --execute -execute",
    ],
    inspectors: &[
        ("psql|mysql|sqlite3|clickhouse-client|clickhouse|cqlsh|sqlcmd|sqlplus|cockroach|influx", sql),
        ("redis-cli", redis),
        ("mongosh", mongo),
        ("nc|telnet", bare_protocol),
    ],
};

fn sql(judge: &mut Judge, call: &Call) {
    let mut given = match call.program {
        "psql" => call.values("-c|--command"),
        "mysql" => call.values("-e|--execute|--init-command"),
        "sqlite3" => call.values("-cmd"),
        _ => call.values("-q|-Q|-e|--query|--execute|-execute"),
    };
    if call.program == "sqlite3" {
        given.extend(call.operands.iter().skip(1).map(|operand| operand.text));
        if judge.guard.own.is_private(&judge.path(call.operand(0))) {
            judge.writes(&Arg::new(call.operand(0)), Write::Edit, &Stream::Other);
        }
    }
    for text in &given {
        queries::check(judge, Language::Sql, text);
    }
    let files = if call.program == "psql" { call.values("-f|--file") } else { Vec::new() };
    for file in &files {
        let content = if *file == "-" { call.input.clone() } else { judge.content(file) };
        queries::check_stream(judge, Language::Sql, &content);
    }
    let only_lists = call.program == "psql" && call.has("-l|--list");
    if given.is_empty() && files.is_empty() && !only_lists {
        queries::check_stream(judge, Language::Sql, call.input);
    }
}

fn redis(judge: &mut Judge, call: &Call) {
    match call.from(0) {
        [] if call.has("--scan|--bigkeys|--memkeys|--stat|--latency") => {}
        [] => queries::check_stream(judge, Language::Redis, call.input),
        [verb, keys @ ..] => {
            if keys.iter().any(|key| key.many)
                && ["del", "unlink"].contains(&&*verb.text.to_lowercase())
            {
                judge.danger(DESTROYS_DATA);
            }
            queries::check(judge, Language::Redis, &joined(call.from(0)).replace('\n', " "));
        }
    }
}

fn mongo(judge: &mut Judge, call: &Call) {
    for text in call.values("--eval") {
        queries::check(judge, Language::Mongo, text);
    }
    queries::check_stream(judge, Language::Mongo, call.input);
}

/// Redis and memcached take commands as plain lines.
fn bare_protocol(judge: &mut Judge, call: &Call) {
    if let (Stream::Text(text), "6379" | "11211") = (call.input, call.operand(1)) {
        queries::check(judge, Language::Redis, &text.replace("\\r", ""));
    }
}
