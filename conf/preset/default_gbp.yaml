base: gbp
