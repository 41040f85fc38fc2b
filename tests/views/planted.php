<?php
// Twig renders a template, one of whose filters is slow.
require "Twig/autoload.php";

function checksum(int $seed): int
{
    for ($i = 0; $i < 100000; $i++) {
        $seed = ($seed * 31 + $i * $i + ($seed >> 3) + ($seed & $i) + ($seed ^ $i)) % 1000003; // HOT
    }
    return $seed;
}

$page = "{% for item in 1..10 %}<li>{{ item|checksum }}{% endfor %}";
$twig = new Twig\Environment(new Twig\Loader\ArrayLoader(["page" => $page]));
$twig->addFilter(new Twig\TwigFilter("checksum", "checksum"));
for ($request = 0; $request < 30; $request++) {
    $twig->render("page");
}
