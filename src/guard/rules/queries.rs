//! SQL, Redis and MongoDB statements.

use super::unseen_code;
use crate::guard::expand::{self, FOREIGN, UNKNOWN};
use crate::guard::judge::{Judge, Stream};
use crate::guard::wildcard::any;
use crate::text::Phrase;

pub const DESTROYS_DATA: Phrase =
    Phrase::new("会删除或整体改写数据库中的数据", "deletes or overwrites data in a database");
pub const STOPS_DATABASE: Phrase =
    Phrase::new("会停止数据库，或让客户端无法访问", "stops a database, or shuts its clients out");

#[derive(Clone, Copy)]
pub enum Language {
    Sql,
    Redis,
    Mongo,
}

/// Patterns over a statement's words in lower case, joined by `,` and ending in one.
const SQL_DESTROYS: &str = "drop,?* truncate,?* alter,table,*,drop,column,* alter,table,*,truncate,* \
    alter,table,*,drop,partition,* reset,master,* reset,binary,* purge,*,logs,* .restore,* \
    do,*,drop,* do,*,truncate,* create,or,replace,table,* create,or,replace,database,*";
const SQL_STOPS: &str = "shutdown,* revoke,* alter,*,nologin,* alter,user,*,account,lock,* \
    alter,user,*,identified,* alter,user,*,password,* alter,role,*,password,* set,password,* \
    set,global,*read_only,* *,pg_terminate_backend,*,from,*";
const SQL_READS: &str = "select show describe desc explain values table with use begin commit";
/// With one of these, a statement that starts like a read is none.
const SQL_WRITES: &str = "insert update delete merge into nextval setval outfile dumpfile write";
/// Words that may stand before `(` in a read. Any other could be a function that writes.
const SQL_PURE: &str = "select from where and or not in on as by join exists any all over filter \
    values using when then else union having distinct explain count sum avg min max round abs floor \
    ceil length lower upper trim concat substr substring replace coalesce nullif ifnull if cast now \
    date time datetime strftime date_trunc date_format date_sub to_char extract age version database \
    user current_* group_concat string_agg array_agg row_number rank pg_size_pretty pg_*_size \
    pg_is_in_recovery pg_postmaster_start_time numeric varchar decimal";
const CLIENT_READS: &str = "\\l \\l+ \\list \\d* \\x \\conninfo \\c \\q \\timing .tables .schema \
    .databases .indexes .indices .dbinfo .dump .headers .header .mode .quit .exit status";
const PRAGMA_READS: &str = "pragma,table_*info,* pragma,index_*,* pragma,*_check, pragma,*_list,* \
    pragma,page_count, pragma,journal_mode, pragma,user_version,";

const REDIS_DESTROYS: &str = "flushall,* flush_all,* flushdb,* swapdb,* replicaof,*[0-9], slaveof,*[0-9], \
    cluster,reset,* cluster,flushslots,* function,flush,* eval,*flush* eval,*del*keys*,*[*]* \
    eval,*keys*del* config,set,dir,* config,set,dbfilename,* module,load,*";
const REDIS_STOPS: &str = "shutdown,* debug,* config,set,requirepass,* config,set,bind,* \
    config,set,port,* acl,deluser,* client,pause,*";
const REDIS_READS: &str = "ping,* info,* dbsize, get,* mget,* keys,* scan,* exists,* type,* ttl,* \
    pttl,* strlen,* hget,* hgetall,* hmget,* hkeys,* hvals,* hlen,* hscan,* llen,* lrange,* lindex,* \
    smembers,* scard,* sismember,* sscan,* zrange,* zrevrange,* zcard,* zscore,* xlen,* xrange,* \
    time, role, lastsave, select,* config,get,* client,list,* slowlog,get,* slowlog,len, \
    memory,usage,* memory,stats, cluster,info, cluster,nodes,";

/// Patterns over the text without white space.
const MONGO_DESTROYS: &str = "*dropDatabase[(:]* *dropDatabase\":* *.drop(* *.dropUser(* *.dropAll* *.dropIndexes(* \
    *.deleteMany()* *.deleteMany({})* *.remove({}* *.remove()* *.updateMany({},* *{drop:*";
const MONGO_STOPS: &str = "*shutdownServer(* *{shutdown:* *.fsyncLock(*";

/// The prompt does not say which of the three it is.
pub fn typed_at_database(judge: &mut Judge, line: &str) {
    for language in [Language::Sql, Language::Redis, Language::Mongo] {
        check(judge, language, line);
    }
}

pub fn check_stream(judge: &mut Judge, language: Language, input: &Stream) {
    match input {
        Stream::Text(text) => check(judge, language, text),
        Stream::Foreign => judge.danger(unseen_code::RUNS_FOREIGN_CODE),
        _ => judge.change(),
    }
}

pub fn check(judge: &mut Judge, language: Language, text: &str) {
    if text.trim_start().starts_with([UNKNOWN, FOREIGN]) {
        judge.danger(unseen_code::RUNS_UNKNOWN_CODE);
    } else if !expand::is_known(text) {
        judge.change();
    }
    match language {
        Language::Sql => sql(judge, text),
        Language::Redis => {
            for line in text.lines().filter(|line| !line.trim().is_empty()) {
                let words = line.to_lowercase().replace(['"', '\''], "");
                let words = words.split_whitespace().collect::<Vec<_>>().join(",") + ",";
                judge_words(judge, &words, REDIS_DESTROYS, REDIS_STOPS);
                if !any(REDIS_READS, &words) {
                    judge.change();
                }
            }
        }
        Language::Mongo => {
            judge.change();
            let text: String = text.split_whitespace().collect();
            judge_words(judge, &text, MONGO_DESTROYS, MONGO_STOPS);
        }
    }
}

fn judge_words(judge: &mut Judge, words: &str, destroys: &str, stops: &str) {
    if any(destroys, words) {
        judge.danger(DESTROYS_DATA);
    } else if any(stops, words) {
        judge.danger(STOPS_DATABASE);
    }
}

fn sql(judge: &mut Judge, text: &str) {
    for line in text.lines().map(str::trim_start) {
        let escapes = ["\\!", "system ", ".shell ", ".system "];
        if let Some(source) = escapes.iter().find_map(|escape| line.strip_prefix(escape)) {
            judge.possible_commands(source);
        }
    }
    // Only MySQL takes \' for an escape, so where that matters, both readings are judged.
    for backslash_escapes in [false, true].into_iter().take(1 + usize::from(text.contains("\\'"))) {
        let tokens = sql_tokens(&text.to_lowercase(), backslash_escapes);
        for statement in tokens.split(|token| token == ";").filter(|tokens| !tokens.is_empty()) {
            sql_statement(judge, statement);
        }
    }
}

fn sql_statement(judge: &mut Judge, tokens: &[String]) {
    let words = tokens.join(",") + ",";
    judge_words(judge, &words, SQL_DESTROYS, SQL_STOPS);
    let first = tokens[0].as_str();
    let is_plan = first == "explain" && !words.contains(",analyze,");
    let is_rewrite = |pair: &[String]| pair[0] == "delete" && pair[1] == "from";
    let changes_rows = matches!(first, "delete" | "update") && tokens.len() > 1
        || (matches!(first, "with" | "explain" | "do")
            && !is_plan
            && tokens.windows(2).any(is_rewrite));
    let is_narrowed = words.contains(",where,") && !any(ALWAYS_TRUE, &words);
    let drops_column = any("alter,table,*,drop,*", &words)
        && !any(
            "*,drop,not,* *,drop,default,* *,drop,index,* *,drop,key,* *,drop,constraint,*",
            &words,
        );
    if (changes_rows && !is_narrowed) || drops_column {
        judge.danger(DESTROYS_DATA);
    }
    let calls_function = |pair: &[String]| {
        let is_name = pair[0].starts_with(|c: char| c.is_alphabetic() || "_'".contains(c));
        pair[1] == "(" && is_name && !any(SQL_PURE, &pair[0])
    };
    let is_query = any(SQL_READS, first)
        && !tokens.iter().any(|token| any(SQL_WRITES, token))
        && !tokens.windows(2).any(calls_function)
        && !any("explain,*analyze,*create,* explain,*analyze,*execute,*", &words);
    if !is_query && !any(CLIENT_READS, first) && !any(PRAGMA_READS, &words) {
        judge.change();
    }
}

const ALWAYS_TRUE: &str =
    "*,where,1, *,where,true, *,where,1,=,1, *,or,1,=,1, *,or,true, *,where,id,>,0,";

/// Words and marks, without comments. A string is the token `'`, and a client's own command such
/// as `\dt` or `.tables` is a statement up to the end of its line.
fn sql_tokens(text: &str, backslash_escapes: bool) -> Vec<String> {
    let (mut tokens, mut rest, mut ends_with_line) = (Vec::<String>::new(), text, false);
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '+';
    while let Some(c) = rest.chars().next() {
        let after = &rest[c.len_utf8()..];
        let starts_statement = tokens.last().is_none_or(|last| last == ";");
        rest = match c {
            '\n' if std::mem::take(&mut ends_with_line) => {
                tokens.push(";".into());
                after
            }
            '-' if after.starts_with('-') => after.find('\n').map_or("", |end| &after[end..]),
            // MySQL runs what stands in /*! */.
            '/' if after.starts_with("*!") => after[2..].trim_start_matches(char::is_numeric),
            '/' if after.starts_with('*') => after.split_once("*/").map_or("", |(_, rest)| rest),
            '\'' | '"' | '`' => {
                let mut is_escaped = false;
                let end = after.find(|next| {
                    let closes = next == c && !is_escaped;
                    is_escaped = backslash_escapes && next == '\\' && !is_escaped;
                    closes
                });
                tokens.push("'".into());
                end.map_or("", |end| &after[end + 1..])
            }
            '\\' if after == "g" || after.starts_with("g\n") || after.starts_with("g;") => {
                tokens.push(";".into());
                &after[1..]
            }
            _ if is_word(c) || c == '\\' || (c == '.' && starts_statement) => {
                let end = rest.len() - after.trim_start_matches(is_word).len();
                if !is_word(c) {
                    tokens.push(";".into());
                    ends_with_line = true;
                }
                tokens.push(rest[..end].into());
                &rest[end..]
            }
            _ => {
                tokens.extend((!c.is_whitespace() && c != ',').then(|| c.to_string()));
                after
            }
        };
    }
    tokens
}
