# Two threads compete for the global lock. Then the main thread sleeps.
def spin
  finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + 0.3
  1000.times { |n| n * n } while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
end

def nap
  sleep 0.2
end

Array.new(2) { Thread.new { spin } }.each(&:join)
nap
