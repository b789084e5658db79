//! Firewalls: both opening everything and shutting the owner out.

use super::Family;
use crate::guard::call::Call;
use crate::guard::judge::Judge;
use crate::guard::{expand, wildcard};
use crate::text::Phrase;

const DROPS_RULES: Phrase = Phrase::new(
    "会清空、替换或关闭防火墙，可能暴露服务或把你挡在外面",
    "clears, replaces or turns off the firewall, which can expose services or shut you out",
);
const SHUTS_OUT: Phrase = Phrase::new(
    "这条防火墙规则可能把你挡在服务器外面",
    "changes the firewall in a way that can shut you out",
);

#[rustfmt::skip]
pub const FAMILY: Family = Family {
    dangers: &[
        (DROPS_RULES, &[
            "iptables -F|--flush|-X|--delete-chain",
            "iptables-restore !-t|--test",
            "nft -f|--file !-c|--check",
            "ufw disable|reset", "ipset flush|destroy", "ipset -F|-X",
            "netfilter-persistent flush|stop", "csf -x|-f|--disable|--stop", "shorewall stop|clear",
            "pfctl -d|-F", "firewall-cmd --reset-to-defaults|--complete-reload",
        ]),
        (SHUTS_OUT, &[
            "iptables -P|--policy ~DROP|REJECT",
            "ufw enable !--dry-run", "ufw default deny|reject",
            "ufw delete [0-9]*", "ufw delete allow|limit ~22|22/tcp|ssh|OpenSSH|openssh",
            "firewall-cmd --panic-on|--lockdown-on|--remove-interface|--set-target=DROP|--set-target=*REJECT*",
            "firewall-cmd --remove-service=ssh|--remove-port=22/*|--set-default-zone=drop|--set-default-zone=block",
            "firewall-cmd --zone=drop|--zone=block --change-interface|--add-interface",
        ]),
    ],
    reads: &[
        "iptables -L|-S|-C|--list|--list-rules|--check only:-L|-S|-n|-v|-x|-t|-w|--list|--list-rules|--line*|--numeric|--verbose|--table|--exact",
        "iptables-save only:-t|-c|--table|--counters",
        "nft list !*;* only:-a|-n|-j|-s|-t|--handle|--json|--numeric",
        "ufw status|show|version", "ufw app list|info", "ipset list|test",
        "firewall-cmd only:--state|--list-*|--get-*|--query-*|--info-*|--zone|--permanent",
        "fail2ban-client status|ping|version|banned|get", "getenforce|sestatus|aa-status",
    ],
    valued: &[
        "iptables -t -p -s -d -j -i -o -m --table --protocol --source --src --destination --jump \
         --dport --dports --destination-port --in-interface --uid-owner",
        "firewall-cmd --zone --remove-service --remove-port --set-default-zone --set-target --add-rich-rule",
    ],
    inspectors: &[("iptables", iptables), ("ufw", ufw), ("nft", nft), ("firewall-cmd", rich_rule)],
};

const EVERYONE: &str = "any 0.0.0.0/0 0/0 ::/0";

/// Whether a list of ports and ranges, such as `80,20:25`, takes in ssh's.
fn includes_ssh(ports: &str) -> bool {
    ports.to_ascii_lowercase().split([',', '/']).any(|port| {
        let (low, high) = port.split_once([':', '-']).unwrap_or((port, port));
        let range = low.parse().unwrap_or(u32::MAX)..=high.parse().unwrap_or(65535);
        port.ends_with("ssh") || range.contains(&22) || port == "2222"
    })
}

/// Blocking one address, or one port that is not ssh's, is routine.
fn is_broad(peer: Option<&str>, ports: Option<&str>) -> bool {
    peer.is_none_or(|peer| wildcard::any(EVERYONE, peer)) && ports.is_none_or(includes_ssh)
}

fn iptables(judge: &mut Judge, call: &Call) {
    let is_negated = call.args.iter().any(|arg| arg.text == "!");
    let peer = call.value("-s|--source|--src|-d|--destination|--match-set|--uid-owner");
    let ports = call.value("--dport|--dports|--destination-port");
    let target = call.value("-j|--jump");
    let is_narrow = call.has("-p=icmp*|--match-set|--hitcount|--connlimit-above|--tcp-flags")
        || call.operands.iter().any(|operand| operand.text == "INVALID");
    let blocks = call.has("-A|-I|-R|--append|--insert|--replace")
        && matches!(target, Some("DROP" | "REJECT"))
        && !is_narrow
        && (is_broad(peer.filter(|_| !is_negated), ports) || ports.is_some_and(includes_ssh));
    let drops_permission = call.has("-D|--delete")
        && matches!(target, None | Some("ACCEPT"))
        && ports.is_none_or(includes_ssh);
    if blocks || drops_permission {
        judge.danger(SHUTS_OUT);
    }
}

fn ufw(judge: &mut Judge, call: &Call) {
    let words: Vec<_> = call.operands.iter().map(|operand| operand.text).collect();
    let after = |name| words.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1]);
    let Some(verb) = words.iter().position(|word| matches!(*word, "deny" | "reject")) else {
        return;
    };
    let short_form = words[verb + 1..].iter().find(|word| !matches!(**word, "in" | "out" | "log"));
    let short_form = short_form.filter(|word| !matches!(**word, "from" | "to" | "on" | "proto"));
    let ports = after("port").or(after("app")).or(short_form.copied());
    let peer = after("from").into_iter().chain(after("to")).find(|peer| *peer != "any");
    if words[0] != "delete" && !call.has("--dry-run") && is_broad(peer, ports) {
        judge.danger(SHUTS_OUT);
    }
}

fn nft(judge: &mut Judge, call: &Call) {
    let text = expand::joined(call.from(0)).replace([';', '{', '}'], " ");
    let words: Vec<_> = text.split_whitespace().collect();
    let after = |name| words.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1]);
    let removes = |verb| after(verb).is_some_and(|what| what != "element");
    if ["flush", "delete", "destroy"].into_iter().any(removes) {
        judge.danger(DROPS_RULES);
    } else if words.iter().any(|word| matches!(*word, "drop" | "reject"))
        && is_broad(after("saddr").or(after("daddr")).filter(|peer| *peer != "!="), after("dport"))
    {
        judge.danger(SHUTS_OUT);
    }
}

fn rich_rule(judge: &mut Judge, call: &Call) {
    for rule in call.values("--add-rich-rule") {
        let rule = rule.replace(['"', '\''], "");
        let field = |name| rule.split(' ').find_map(|word| word.strip_prefix(name));
        if (rule.ends_with("drop") || rule.contains("reject"))
            && is_broad(field("address="), field("port=").or(field("name=")))
        {
            judge.danger(SHUTS_OUT);
        }
    }
}
