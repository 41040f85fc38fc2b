# An operator is a function of Base, and its code would have the line of that.
using Core.Intrinsics: add_int, mul_int, srem_int

@noinline function hot_leaf(x, modulus)
    i = 0
    while i < 100000
        x = srem_int(add_int(mul_int(x, 31), i), modulus) # HOT
        i += 1
    end
    return x
end

@noinline middle(x) = hot_leaf(x, 1000003 + x % 2) + 1

@noinline function outer(x)
    for _ in 1:800
        x = middle(x)
    end
    return x
end

outer(1)
println(getpid())
