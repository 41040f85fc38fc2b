<?php
// Waits for input in a compiled loop, below one frame of each kind that the reader knows.

class Shop
{
    public function serve($value)
    {
        for ($count = 0; $count < 1000; $count++) {
            $value = ($value * 31 + 7) % 65521 * 17 % 8191;
            if ($count == 999) {
                echo PHP_MINOR_VERSION, "\n";
                fgets(STDIN);
            }
        }
    }
}

function produce() { yield array_map(fn ($value) => (new Shop())->serve($value), [getmypid()]); }
function relay() { yield from produce(); }
function delegate() { yield from relay(); }

preg_match('/(\w+) (\d+)/', "a 1");
(new Fiber(fn () => eval("delegate()->current();")))->start();
