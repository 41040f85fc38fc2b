<?php
// One page, made by Twig. The first request compiles the templates into the folder "cache".
require "/usr/share/php/Twig/autoload.php";

function render_page(): string
{
    $loader = new Twig\Loader\ArrayLoader([
        "layout" => "<title>{% block title %}{% endblock %}</title>{% block body %}{% endblock %}",
        "row" => "{{ item.name|title }} {{ item.price|number_format(2) }} {{ item|json_encode }}",
        "page" => '{% extends "layout" %}{% block title %}Shop{% endblock %}{% block body %}
            {% for item in items|sort((a, b) => b.price <=> a.price) %}
                <a href="/{{ item.name|url_encode }}" title="{{ item.name|e("html_attr") }}">
                {% include "row" %}</a>
            {% endfor %}{% endblock %}',
    ]);
    $twig = new Twig\Environment($loader, ["cache" => $_SERVER["CACHE"]]);
    $items = array_map(fn ($n) => ["name" => "item $n", "price" => $n * 1.25], range(1, 200));
    // A template that is new to each request keeps the lexer, parser and compiler busy too.
    $footer = str_repeat("{% if count > 1 %}{{ count * 2 }} items{% endif %}", 5);
    return $twig->render("page", ["items" => $items])
        . (new Twig\Environment($loader))->createTemplate($footer)->render(["count" => 200]);
}

echo render_page();
