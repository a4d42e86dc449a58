"""Invented good mail that the starter was not fitted to: shops, receipts, accounts and other languages."""
# ruff: noqa: E501

from email.message import EmailMessage

COMMERCIAL = [
    ("Fernhill Outfitters", "fernhill.example", "FINAL HOURS: 60% off everything + free shipping!", "Don't miss out! Our biggest sale of the year ends at midnight. Save up to 60% on jackets, boots and more. Use code SAVE60 at checkout. Limited time offer, while supplies last. Shop now!"),
    ("Pronto Pizza", "prontopizza.example", "You've earned a FREE pizza 🍕", "Congratulations! You have been rewarded with a free large pizza. Claim your reward now. Order online today and get $5 off your next order of $20 or more. Offer expires soon."),
    ("Harbor Bank", "harborbank.example", "Your statement is ready", "Dear customer, your monthly statement for the account ending in 4821 is now available. Sign in to online banking to view it. Minimum payment due: $35.00. We will never ask for your password by email."),
    ("Harbor Bank", "harborbank.example", "You're pre-approved: 0% intro APR for 18 months", "Transfer a balance and pay no interest for 18 months. Earn a $200 cash bonus after you spend $500. No annual fee. Apply now; checking will not affect your credit score."),
    ("Streamly", "streamly.example", "Action required: update your payment method", "We were unable to process your payment for your subscription. Please update your billing details to keep your membership. Your account will be on hold until then. Update payment."),
    ("Boxvault", "boxvault.example", "Your storage is almost full", "You have used 95% of your cloud storage. When it is full your photos and files will stop syncing. Upgrade now and get 2 TB for $9.99 a month."),
    ("Quillpad", "quillpad.example", "Verify your email address", "Click the link below to verify your account. This link expires in 24 hours. If you did not request this, you can ignore this message. Your security code is 482913."),
    ("Ridewell Receipts", "ridewell.example", "Your Tuesday evening trip", "Thanks for riding, Sam. Total $23.40. Trip fare $18.20. Booking fee $2.20. Tip $3.00. Paid with Visa 4821. Download PDF. Rate your driver."),
    ("Vitalis Health", "vitalis.example", "Lose weight and sleep better, naturally", "Discover the doctor-formulated supplements that thousands love. Boost your energy, support your memory and burn fat. Buy one, get one free today only. 30-day money back guarantee."),
    ("Skylark Air", "skylarkair.example", "Fares from $49! Book by Thursday", "Your next getaway is waiting. Exclusive deals for members: earn 10,000 bonus miles and win a trip for two. Book now and save. Terms and conditions apply."),
    ("The Morning Ledger", "morningledger.example", "Markets slide as a $40 billion deal collapses", "Good morning. Investors pulled millions from funds after the central bank held rates. Also today: bitcoin, mortgages and the business of sleep. Read the full story."),
    ("Payfriend", "payfriend.example", "You received $250.00 USD", "Hello Sam, Alex sent you $250.00 USD. The money is now in your account. Transfer the funds to your bank. Transaction ID 8HX20391. Get the details."),
    ("Nordlicht Versand", "nordlicht.example", "Nur heute: 20 % Rabatt auf alles", "Sehr geehrte Kundin, sehr geehrter Kunde, sichern Sie sich jetzt Ihren Gutschein. Wir liefern kostenlos ab 29 Euro. Mit freundlichen Grüßen, Ihr Team."),
    ("青竹商城", "qingzhu.example", "您的订单已发货", "尊敬的用户，您好！您购买的商品已经发货，请登录账户查看物流信息。电子发票已开具，如有问题请联系客服。感谢您的支持！"),
]  # fmt: skip

PERSONAL = [
    ("Dinner on Friday?", "Hi Sam,\n\nHope you are doing well. Are you free on Friday? Let me know and I'll book a table.\n\nLove, Kim"),
    ("Invoice for March", "Dear Mr Okafor,\n\nPlease find attached our invoice for March. Payment is due in 30 days, by bank transfer. Let me know if you have any questions.\n\nKind regards,\nKim Larsen"),
    ("Quote for the roof", "Hello,\n\nThank you for your enquiry. Our price for the work is $4,200 including materials. Please call me to confirm a date.\n\nBest regards,\nKim"),
    ("hello", "Hi, it's been a long time! How are you and your family? Please write back when you can. Kim"),
    ("Reunión del lunes", "Estimado señor García:\n\nLe escribo para confirmar la reunión del lunes. Por favor, envíeme los datos de su empresa.\n\nAtentamente,\nKim"),
    ("Unterlagen", "Guten Tag Frau Weber,\n\nich möchte Sie bitten, mir die Unterlagen für die Bank zu schicken. Vielen Dank für Ihre Hilfe.\n\nMit freundlichen Grüßen"),
    ("下周的会议", "王经理，您好：\n\n下周三的会议改到下午两点，请您提前准备好合同和报价。有问题请联系我。谢谢！"),
    ("Встреча", "Здравствуйте! Отправляю вам договор и счёт. Пожалуйста, посмотрите и напишите мне до пятницы."),
]  # fmt: skip


def commercial(name, domain, subject, text, bulk_headers=True):
    """With `bulk_headers` off, it is as a small shop sends it: unsigned, and linked through a click tracker."""
    message = _message(f"{name} <hello@mail.{domain}>", subject)
    host = f"click.{domain}" if bulk_headers else "links.sendpost.example"
    if bulk_headers:
        message["DKIM-Signature"] = f"v=1; a=rsa-sha256; d={domain}; s=s1; b=AAAA"
        message["List-Unsubscribe"] = f"<https://{host}/leave>"
        message["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    menu = ("Home", "Account", "Help", "Privacy policy", "Unsubscribe")
    links = " | ".join(f'<a href="https://{host}/c/{n}">{label}</a>' for n, label in enumerate(menu))
    message.set_content(
        f'<div style="display:none">{subject}{"&zwnj;&nbsp;" * 90}</div><img src="https://{host}/logo.png">'
        f"<table><tr><td><h1>{name}</h1><p>{text}</p><p>{links}</p><p>© {name}. All rights reserved.</table>",
        subtype="html",
    )
    return message.as_bytes()


def personal(subject, text):
    message = _message("Kim Larsen <kim.larsen@gmail.example>", subject)
    message.set_content(text)
    return message.as_bytes()


def everyday_mail():
    yield from (commercial(*row, bulk_headers=bulk) for bulk in (True, False) for row in COMMERCIAL)
    yield from (personal(*row) for row in PERSONAL)


def _message(author, subject):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = author, "sam@example.org", subject
    message["Date"], message["Message-ID"] = "Tue, 03 Mar 2026 09:15:00 +0000", "<4f1c9a@mta.example.net>"
    return message
