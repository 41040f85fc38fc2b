# Sleeps under frames of every kind, and prints what ruby_seed.c needs to read them.
module Mixin
  def matches(text, &block)
    text =~ /x/
    -> { [1].each(&block) }.call
  end
end

class Shape
  include Mixin

  def self.build(pause)
    new.matches("x") do
      raise "on purpose"
    rescue RuntimeError
      eval("rest(pause)")
    end
  end

  def self.rest(pause)
    a = b = c = d = e = pause.to_s.size
    a += b * c - d + e while a + b + c + d + e < 0
    a += b * c - d + e while a - b - c - d - e > 9
    sleep if pause
  end
end

Thread.new do
  Thread.pass until Thread.main.status == "sleep"
  call = File.read("/proc/#{$$}/syscall").split until call && call.size > 3
  mapping = File.readlines("/proc/self/maps").grep(/libruby/).first.split
  puts "0x#{mapping.first[/\h+/]}", call.last(2), mapping.last
  $stdout.flush
end
100.times { |round| Shape.build(round == 99) }
