"""The words of the invented shop."""

# Department, then pursuit, then each product with its usual price.
DEPARTMENTS = {
    "Outdoors": {
        "camping": {"Dome Tent": 160, "Sleeping Bag": 90, "Camp Stove": 55, "Lantern": 28},
        "hiking": {"Daypack": 70, "Trekking Poles": 60, "Rain Shell": 120, "Compass": 22},
        "climbing": {"Harness": 65, "Chalk Bag": 18, "Crash Pad": 170, "Belay Device": 30},
    },
    "Coffee and Tea": {
        "espresso": {"Espresso Maker": 240, "Tamper": 25, "Milk Jug": 18, "Knock Box": 24},
        "filter coffee": {"Dripper": 22, "Gooseneck Kettle": 60, "Bean Mill": 75, "Carafe": 26},
        "loose tea": {"Teapot": 38, "Tea Infuser": 10, "Matcha Whisk": 16, "Tea Caddy": 14},
    },
    "Kitchen": {
        "bread baking": {
            "Proofing Basket": 20,
            "Loaf Tin": 16,
            "Baking Stone": 42,
            "Dough Knife": 12,
        },
        "pastry": {"Rolling Pin": 22, "Piping Set": 18, "Tart Ring": 12, "Stand Mixer": 280},
        "grilling": {"Charcoal Grill": 150, "Meat Probe": 35, "Skewer Set": 15, "Smoker": 260},
    },
    "Garden": {
        "vegetables": {"Raised Bed": 85, "Seed Tray": 9, "Cold Frame": 95, "Compost Bin": 55},
        "houseplants": {"Plant Mister": 14, "Grow Light": 48, "Terrarium": 40, "Moss Pole": 11},
        "pruning": {"Secateurs": 32, "Loppers": 45, "Pruning Saw": 28, "Hedge Shears": 42},
    },
    "Cycling": {
        "road riding": {"Aero Helmet": 130, "Bib Shorts": 85, "Bike Computer": 190, "Saddle": 75},
        "commuting": {"Pannier": 60, "Bike Lock": 45, "Front Light": 35, "Mudguard Set": 30},
        "bike repair": {"Repair Stand": 120, "Chain Tool": 18, "Track Pump": 40, "Spoke Key": 8},
    },
    "Art": {
        "painting": {"Watercolour Set": 36, "Easel": 80, "Brush Roll": 24, "Palette": 12},
        "drawing": {"Sketchbook": 15, "Pencil Set": 20, "Ink Pen": 26, "Light Box": 55},
        "pottery": {"Pottery Wheel": 320, "Glaze Kit": 44, "Clay Tool Set": 19, "Apron": 27},
    },
    "Music": {
        "vinyl": {"Turntable": 260, "Record Brush": 14, "Phono Preamp": 90, "Record Crate": 34},
        "guitar": {"Guitar Amp": 180, "Capo": 15, "Delay Pedal": 110, "Guitar Strap": 25},
        "recording": {"Microphone": 130, "Headphones": 120, "Mixing Desk": 210, "Pop Filter": 16},
    },
    "Games": {
        "board games": {"Chess Set": 48, "Go Board": 65, "Backgammon Set": 52, "Game Clock": 33},
        "puzzles": {"Jigsaw": 19, "Puzzle Mat": 24, "Speed Cube": 13, "Puzzle Box": 29},
        "role-playing": {"Dice Set": 14, "Battle Map": 26, "Dice Tower": 31, "Miniature Kit": 38},
    },
}

# A department's first brand is its best loved.
BRANDS = {
    "Outdoors": ("Fellgate", "Tarnwick", "Northscree"),
    "Coffee and Tea": ("Brewhollow", "Steepwell", "Emberloaf"),
    "Kitchen": ("Emberloaf", "Copperlark", "Steepwell"),
    "Garden": ("Mossbarrow", "Rootwhistle", "Copperlark"),
    "Cycling": ("Spokewind", "Northscree", "Cogmoor"),
    "Art": ("Inkthistle", "Ochrefield", "Pawnlight"),
    "Music": ("Humvale", "Fretmoss", "Cogmoor"),
    "Games": ("Pawnlight", "Tumbledice", "Inkthistle"),
}

# Each style's multiple of the usual price, and its sales pitch.
STYLES = {
    "Starter": (0.6, "is forgiving and easy to learn with"),
    "Everyday": (0.9, "stands up to daily use"),
    "Compact": (1.0, "packs small and fits a tight space"),
    "Recycled": (1.1, "is made from reclaimed materials"),
    "Heritage": (1.4, "is finished by hand in the traditional way"),
    "Pro": (1.9, "gives an expert precise control"),
}

COLOURS = ("black", "blue", "green", "grey", "red", "white")
