<?php
// Each way of coming to run code, which work.php includes.

namespace Outer;

const MOMENT = 0.05;

trait Mixin
{
    public function mixed_in() { spin(MOMENT); }
}

class Base
{
    public function inherited() { spin(MOMENT); }
}

class Größe extends Base
{
    use Mixin;

    public function __construct() { spin(MOMENT); }
    public function __destruct() { spin(MOMENT); }
    public function __call($name, $arguments) { spin(MOMENT); }
    public function __get($name) { spin(MOMENT); }
    public function wrapped() { spin(MOMENT); }
}

function produce()
{
    spin(MOMENT);
    yield;
}

function relay() { yield from produce(); }
function delegate() { yield from relay(); }

function compare($a, $b)
{
    spin(MOMENT);
    return $a <=> $b;
}

function at_exit() { spin(MOMENT); }

$object = new Größe();
$object->mixed_in();
$object->inherited();
$object->missing();
$object->absent;
\Closure::fromCallable([$object, "wrapped"])();
unset($object);
(fn () => spin(MOMENT))(); // CLOSURE
(new class { public function run() { spin(MOMENT); } })->run();
foreach (produce() as $ignored);
delegate()->current();
$pair = [2, 1];
usort($pair, "Outer\compare");
eval("spin(Outer\MOMENT);");
register_shutdown_function("Outer\at_exit");
