//! Programs that look at files and at the machine, and belong to no other family.

use super::{Family, NONE};

#[rustfmt::skip]
pub const FAMILY: Family = Family {
    reads: &[
        // No option of these writes or runs anything.
        "ls|dir|vdir|exa|eza|stat|du|cat|tac|head|tail|more|nl|wc|cut|tr|paste|join|comm|cmp|diff|column|\
         fold|fmt|rev|expand|unexpand|pr|tsort|look|od|hexdump|hd|strings|grep|jq|base64|base32|numfmt|\
         md5sum|sha1sum|sha224sum|sha256sum|sha384sum|sha512sum|b2sum|shasum|cksum|sum|\
         basename|dirname|realpath|readlink|which|whereis|whatis|apropos|locate|plocate|mlocate|\
         seq|expr|bc|factor|yes|cal|ncal|clear|tty|printenv|locale|getconf|envsubst|readelf|nm|size|\
         uname|arch|nproc|uptime|free|vmstat|iostat|mpstat|pidstat|lscpu|lsmem|lspci|lsusb|lsns|\
         lslocks|lsipc|ipcs|lsb_release|hostid|slabtop|iotop|duf|neofetch|tput|col|colrm",
        "less|pager !-o|-O|--log-file|--LOG-FILE !+*", "tree !-o|-R", "file !-C|--compile",
        "rg !--pre|--hostname-bin", "ag|bat|batcat !--pager", "man !-P|--pager|-H|--html|-C",
        "date . !-s|--set",  "date +* . !-s|--set", "hostname . only:-f|-i|-I|-s|-d|-A|-a|--fqdn|--short|--*ip-address*",
        "hwclock only:-r|--show|--get", "dmesg !-c|-C|-D|-E|-n|--clear|--read-clear|--console-*",
        "sar !-o", "sensors !-s|--set", "lshw !-dump", "dmidecode !--dump-bin",
        "nvidia-smi only:-L|-q|--query*|--format .", "ldconfig -p only:-p", "atop !-w",
        "ausearch|aureport !--checkpoint", "ncdu -r only:-r|-x|-q", "tcpdump|tshark !-w|-z|-X|--export-*",
        "openssl version|x509|crl|verify|s_client|dgst|sha256|md5|ciphers \
         !-out|-keyout|-sess_out|-keylogfile|-msgfile|-CAcreateserial|-CA|-engine|-provider*|-writerand",
    ],
    valued: &[
        "date -I? -d -r -f -s --date --reference", "dmesg -l -f --level", "tree -L -I -P",
        "grep -e -f -m -A -B -C --regexp --include --exclude --exclude-dir",
        "rg -e -f -g -t -m -A -B -C --regexp --glob",
    ],
    ..NONE
};
