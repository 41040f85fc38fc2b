<?php
// Usage: work.php JOB [attach]
// Each job takes a fixed amount of CPU time. With `attach`, it prints its pid, starts at a line of
// input, and prints another line when it is done.

function cpu_time(): float
{
    $usage = getrusage();
    return $usage["ru_utime.tv_sec"] + $usage["ru_stime.tv_sec"]
        + ($usage["ru_utime.tv_usec"] + $usage["ru_stime.tv_usec"]) / 1e6;
}

function mix($value)
{
    for ($count = 5000; $count > 0; $count--) {
        $value = (($value * 31 + 7) % 65521 * 17 + 3) % 8191 * ($value % 5 + 1) % 127; // HOT
    }
    return $value;
}

function spin(float $seconds)
{
    for ($finish = cpu_time() + $seconds; cpu_time() < $finish;) {
        mix(getmypid());
    }
}

class Shop
{
    public static function open()
    {
        array_map(function () { (new Shop())->serve(); }, range(1, 25)); // CLOSURE
    }

    public function serve()
    {
        $this->heavy();
        $this->light();
    }

    public function heavy() { spin(0.03); }
    public function light() { spin(0.01); }
}

function split() { Shop::open(); }
function briefly() { spin(0.15); }

// Two chains of very short calls, which share no function. array_map makes C call PHP.
function a1($x) { return a2($x) + a2($x + 1); }
function a2($x) { return a3($x) + 1; }
function a3($x) { return $x * 3; }
function b1($x) { return array_map("b2", [$x]); }
function b2($x) { return b3($x) - 1; }
function b3($x) { return $x + 5; }

function burst()
{
    for ($count = 0; $count < 2000; $count++) {
        a1($count);
        b1($count);
    }
}

function short_calls(int $nap = 0)
{
    for ($finish = cpu_time() + 0.7; cpu_time() < $finish;) {
        burst();
        $nap && usleep($nap);
    }
}

function naps() { short_calls(300); }

function names()
{
    require __DIR__ . "/names.php";
}

function in_fiber()
{
    while (true) {
        spin(0.002);
        Fiber::suspend();
    }
}

function resume(Fiber $fiber) { $fiber->isStarted() ? $fiber->resume() : $fiber->start(); }

function fibers()
{
    $fiber = new Fiber("in_fiber");
    for ($count = 0; $count < 150; $count++) {
        resume($fiber);
    }
}

function descend($depth) { $depth ? descend($depth - 1) : spin(0.2); }
function descend_through_c($depth) { $depth ? array_map(__FUNCTION__, [$depth - 1]) : spin(0.2); }

function deep()
{
    descend(200);
    descend_through_c(100);
}

function patterns()
{
    $text = str_repeat("some words and 12 numbers ", 2000);
    for ($finish = cpu_time() + 0.3; cpu_time() < $finish;) {
        preg_match('/(\w+) (\d+) letters/', $text);
    }
}

// The JIT's code calls a helper for the assignment, and that frees the old value.
function replace($box, $value) { $box->value = $value; }

function assignments()
{
    $box = new class { public $value; };
    $text = str_repeat("some words ", 500);
    for ($finish = cpu_time() + 0.4; cpu_time() < $finish;) {
        for ($count = 0; $count < 100; $count++) {
            replace($box, explode(" ", $text));
            replace($box, null);
        }
    }
}

// The code of each file is freed before that of the next takes its addresses.
function even() { spin(0.002); }
function odd() { spin(0.002); }

function churn()
{
    for ($number = 100; $number < 300; $number++) {
        file_put_contents("$number.php", $number % 2 ? "<?php odd();" : "<?php even();");
        require "./$number.php";
    }
}

$attach = isset($argv[2]);
if ($attach) {
    echo getmypid(), "\n";
    fgets(STDIN);
}
$argv[1]();
if ($attach) {
    echo "\n";
}
