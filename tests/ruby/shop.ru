# A Rails application with one page.
require "rails"
require "action_controller/railtie"
require "action_view/railtie"

class ShopApplication < Rails::Application
  config.root = Dir.pwd
  config.eager_load = true
  config.cache_classes = true
  config.hosts.clear
  config.logger = Logger.new(nil)
  config.secret_key_base = "only for this test"
end

ShopApplication.initialize!
ShopApplication.routes.draw { root "items#index" }

class ItemsController < ActionController::Base
  PAGE = <<~ERB.freeze
    <% @items.each do |item| %>
      <%= link_to item[:name], "/items/\#{item[:name].parameterize}" %>
      <%= number_to_currency item[:price] %> <%= tag.code item.to_json %>
    <% end %>
  ERB

  def index
    @items = Array.new(50) { |number| { name: "Item #{number}", price: number * 1.25 } }
    render inline: PAGE
  end
end

run ShopApplication
