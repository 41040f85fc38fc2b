<?php
function hot_leaf(int $x): int
{
    for ($i = 0; $i < 100000; $i++) {
        $x = ($x * 31 + $i) % 1000003;
    }
    return $x;
}

for ($round = 0; $round < 500; $round++) {
    hot_leaf($round);
}
echo getmypid(), "\n", extension_loaded("Zend OPcache") ? "opcache" : "none", "\n";
